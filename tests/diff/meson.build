executable('unit-statistics', 'unit-statistics.c', dependencies: [unit_dep, analysis_dep])
