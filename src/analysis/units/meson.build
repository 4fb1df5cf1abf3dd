analysis_sources += files('units.c')
