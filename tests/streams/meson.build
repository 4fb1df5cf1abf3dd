executable('stream', 'stream.c', dependencies: [test_dep, perfquery_private_dep])
