layer_sources += files(
  'hook.c',
  'i915.c',
)
