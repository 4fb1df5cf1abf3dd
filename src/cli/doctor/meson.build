cli_sources += files('doctor.c', 'measure.c', 'survey.c', 'test-queries.c', 'test-stream.c')
