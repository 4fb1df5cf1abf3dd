perfquery_sources += files(
  'clients.c',
  'counters.c',
  'fdinfo.c',
  'identify.c',
  'monitor.c',
  'own.c',
)
