executable('evaluate', 'evaluate.c', dependencies: perfquery_private_dep)
