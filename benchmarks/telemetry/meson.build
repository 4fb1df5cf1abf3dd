executable('marks', 'marks.c', dependencies: [perfquery_dep, threads])
