cli_sources += files('list.c', 'print.c')
