perfquery_sources += files(
  'collect.c',
  'control.c',
  'drainer.c',
  'fold.c',
  'open.c',
  'sampler.c',
  'snapshot.c',
  'unit.c',
)
