cli_sources += files('checks.c', 'doctor.c', 'measure.c', 'survey.c', 'test-queries.c', 'test-stream.c')
