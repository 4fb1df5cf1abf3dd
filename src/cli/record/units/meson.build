cli_sources += files('instdone.c', 'sampler.c', 'source.c')
