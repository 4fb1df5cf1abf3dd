perfquery_sources += files('clock.c', 'split.c', 'stream.c')
