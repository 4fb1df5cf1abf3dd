cli_sources += files('experiment.c', 'steering.c')
