layer_sources += files(
  'bracket.c',
  'compute.c',
  'contexts.c',
  'history.c',
  'hook.c',
  'i915.c',
  'lane.c',
  'queue-sink.c',
  'xe.c',
)
