perfquery_sources += files(
  'functions.c',
  'pool.c',
  'portable.c',
)
perfquery_tool_sources += files('layout.c', 'listing.c')
