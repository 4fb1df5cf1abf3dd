layer_sources += files(
  'contexts.c',
  'hook.c',
  'i915.c',
  'xe.c',
)

# What the hook does to each batch under `stat` and `record`.
layer_sources += files(
  '../batches/bracket.c',
  '../batches/history.c',
  '../batches/lane.c',
)
