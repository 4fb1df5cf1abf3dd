cli_sources += files('diff.c', 'runs.c')
