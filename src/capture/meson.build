# It has globals, so it is not in libperfquery.
capture = static_library('capture',
  'call.c',
  'clock.c',
  'config.c',
  'cpu-time.c',
  'detail.c',
  'draw-state.c',
  'frames.c',
  'objects.c',
  'options.c',
  'pictures.c',
  'runs.c',
  'scopes.c',
  'span.c',
  'spool.c',
  'sums.c',
  'thread.c',
  'trials.c',
  dependencies: perfquery_private_dep,
)
capture_dep = declare_dependency(link_with: capture, dependencies: perfquery_private_dep)

# For each library that is preloaded.
capture_exec_source = files('exec.c')
