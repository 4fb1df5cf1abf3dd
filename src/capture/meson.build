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
  'stack.c',
  'sums.c',
  'thread.c',
  'trials.c',
  dependencies: perfquery_private_dep,
)
# With an unwinder of its own copy, a preloaded layer leaves the choice of libgcc_s to the program.
capture_dep = declare_dependency(link_with: capture, link_args: '-static-libgcc',
  dependencies: perfquery_private_dep)

# For each library that is preloaded.
capture_exec_source = files('exec.c')
