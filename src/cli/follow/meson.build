cli_sources += files('charge.c', 'follow.c', 'history.c', 'tally.c')
