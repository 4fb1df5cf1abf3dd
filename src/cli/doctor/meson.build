cli_sources += files(
  'checks.c',
  'doctor.c',
  'measure.c',
  'probe.c',
  'survey.c',
  'test-contexts.c',
  'test-cores.c',
  'test-queries.c',
  'test-stream.c',
)
