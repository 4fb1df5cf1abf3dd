perfquery_sources += files(
  'claim.c',
  'collect.c',
  'control.c',
  'dispatch.c',
  'drainer.c',
  'fold.c',
  'holder.c',
  'open.c',
  'sampler.c',
  'snapshot.c',
  'unit.c',
  'walker.c',
)
