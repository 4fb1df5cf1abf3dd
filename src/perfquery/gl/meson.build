perfquery_sources += files(
  'functions.c',
  'layout.c',
  'pool.c',
  'portable.c',
)
