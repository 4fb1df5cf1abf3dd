analysis_sources += files('facts.c', 'module.c', 'scan.c', 'totals.c')
