executable('stream', 'stream.c', dependencies: [test_dep, perfquery_private_dep])
executable('unit-gaps', 'unit-gaps.c', dependencies: [unit_dep, recorder_dep])
