# The layer again, with a wrapper for every GL function. Only `record --calls` loads it, so other
# programs do not get its thousands of symbols.
registry = get_option('prefix') / get_option('datadir') / 'khronos-api'
if not fs.exists(registry / 'gl.xml')
  registry = '/usr/share/khronos-api'
endif
if not fs.exists(registry / 'gl.xml')
  assert(not get_option('layer').enabled(), 'the call profiler needs khronos-api')
  warning('record --calls is left out: there is no ' + registry)
  subdir_done()
endif

egl_headers = egl.get_variable(pkgconfig: 'includedir') / 'EGL'
call_wrappers_source = custom_target('call-wrappers',
  output: 'wrappers.c',
  command: [find_program('python3'), files('generate.py'), registry, egl_headers, '@OUTPUT@'],
  depend_files: [registry / 'gl.xml', registry / 'glx.xml', egl_headers / 'eglext.h'],
)

# These are alike and have no logic. Debug information and checks would only slow the build.
call_wrappers = static_library('call-wrappers', call_wrappers_source,
  c_args: ['-O1', '-foptimize-sibling-calls', '-g0', '-fno-sanitize=all', '-Wno-missing-prototypes'],
)

calls_layer = shared_module('perfquery-calls',
  'call.c',
  'clock.c',
  'contexts.c',
  'counters.c',
  'cpu-time.c',
  'frames.c',
  'options.c',
  'replay.c',
  'roles.c',
  'shaders.c',
  'terminator.c',
  'thread.c',
  'timer.c',
  'uploads.c',
  link_whole: [call_wrappers, layer_core],
  link_args: [layer_link_args, '-Wl,-Bsymbolic-functions'],
  dependencies: layer_dependencies,
  install: true,
  install_dir: private_libdir,
)
