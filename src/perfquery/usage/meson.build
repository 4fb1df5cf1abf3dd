perfquery_sources += files(
  'fdinfo.c',
  'own.c',
)
