perfquery_sources += files(
  'definition.c',
  'drain.c',
  'igt.c',
  'notes.c',
  'reader.c',
  'runs.c',
  'spool.c',
  'writer.c',
)
