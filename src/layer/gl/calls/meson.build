# The layer again, with a wrapper for every GL function. Only `record --calls` loads it, so other
# programs do not get its thousands of symbols.
if registries.length() < 3
  lack = 'the Khronos registry (gl.xml, glx.xml and egl.xml): install khronos-api and python3-glad'
  assert(not get_option('layer').enabled(), 'the call profiler needs ' + lack)
  warning('record --calls is left out, for lack of ' + lack)
  subdir_done()
endif

call_wrappers_source = custom_target('call-wrappers',
  input: registries,
  output: 'wrappers.c',
  command: [find_program('python3'), files('generate.py'), '@OUTPUT@', '@INPUT@'],
)

# These are alike and have no logic. Debug information and checks would only slow the build.
call_wrappers = static_library('call-wrappers', call_wrappers_source,
  c_args: ['-O1', '-foptimize-sibling-calls', '-g0', '-fno-sanitize=all', '-Wno-missing-prototypes'],
  dependencies: capture_dep.partial_dependency(compile_args: true, includes: true),
)

calls_layer = shared_module('perfquery-calls',
  'batches.c',
  'call.c',
  'changes.c',
  'context.c',
  'counters.c',
  'dispatches.c',
  'draw-state.c',
  'driver-exit.c',
  'driver-threads.c',
  'experiment.c',
  'flat-shader.c',
  'functions.c',
  'gpu-work.c',
  'inspector.c',
  'light.c',
  'lists.c',
  'messages.c',
  'objects.c',
  'pictures.c',
  'programs.c',
  'replay.c',
  'roles.c',
  'small-textures.c',
  'sources.c',
  'target.c',
  'textures.c',
  'timer.c',
  'uploads.c',
  c_args: layer_c_args,
  link_with: gl_enum_names,
  link_whole: [call_wrappers, layer_core, vulkan_adapter],
  # By its soname, the Vulkan loader finds it among the libraries that are loaded.
  link_args: [layer_link_args, '-Wl,-Bsymbolic-functions', '-Wl,-soname,libperfquery-calls.so'],
  dependencies: layer_dependencies,
  install: true,
  install_dir: private_libdir,
)
