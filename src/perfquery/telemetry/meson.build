perfquery_sources += files(
  'counters-extension.c',
  'counters-oa.c',
  'counters-portable.c',
  'marks.c',
  'open.c',
  'worker.c',
)
