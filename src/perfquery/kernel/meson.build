perfquery_sources += files(
  'i915-gem.c',
  'i915-inherit.c',
  'i915-perf.c',
  'i915.c',
  'ioctl.c',
  'memory.c',
  'xe-gem.c',
  'xe-oa.c',
  'xe.c',
)
