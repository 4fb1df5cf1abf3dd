perfquery_sources += files(
  'clients.c',
  'counters.c',
  'fdinfo.c',
  'monitor.c',
  'own.c',
)
