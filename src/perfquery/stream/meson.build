perfquery_sources += files('clock.c', 'stream.c')
