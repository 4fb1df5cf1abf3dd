cli_sources += files('print.c', 'run.c', 'stat.c')
