executable('stream', 'stream.c', dependencies: [test_dep, perfquery_private_dep])
executable('unit-history', 'unit-history.c', dependencies: [unit_dep, recorder_dep])
