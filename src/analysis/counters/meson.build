analysis_sources += files('facts.c', 'module.c', 'samples.c', 'scan.c', 'totals.c', 'tracks.c')
