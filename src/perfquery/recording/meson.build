perfquery_sources += files(
  'definition.c',
  'igt.c',
  'notes.c',
  'reader.c',
  'runs.c',
  'writer.c',
)
