perfquery_sources += files(
  'counters-extension.c',
  'counters-oa.c',
  'counters-portable.c',
  'dispatches.c',
  'gather.c',
  'marks.c',
  'open.c',
  'queue.c',
  'record.c',
  'scopes.c',
  'worker.c',
)
