perfquery_sources += files(
  'fdinfo.c',
  'own.c',
)
perfquery_tool_sources += files('clients.c', 'counters.c', 'identify.c', 'monitor.c')
