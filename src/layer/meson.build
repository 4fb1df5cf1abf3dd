gl = dependency('opengl', required: get_option('layer'))
egl = dependency('egl', required: get_option('layer'))
has_vulkan = false
has_layer = gl.found() and egl.found()
if not has_layer
  subdir_done()
endif

layer_sources = files(
  'gl/amd.c',
  'gl/context.c',
  'gl/intel.c',
  'gl/loader.c',
  'gl/objects.c',
  'gl/query-names.c',
  'gl/sink.c',
  'gl/state.c',
  'gl/window-system.c',
  'layer.c',
  'telemetry.c',
)
subdir('drm')

# It links no GL: the program decides which libraries are loaded.
layer_dependencies = [capture_dep, libdl, gl.partial_dependency(compile_args: true)]

layer_dlsym = static_library('layer-dlsym', 'dlsym.c',
  c_args: ['-O2', '-foptimize-sibling-calls', '-fno-sanitize=all', '-fno-stack-protector'],
  dependencies: layer_dependencies,
)
# It is preloaded, so its variables can have the fastest model.
layer_c_args = ['-ftls-model=initial-exec']
layer_core = static_library('layer-core', layer_sources, capture_exec_source,
  c_args: layer_c_args,
  link_whole: layer_dlsym,
  dependencies: layer_dependencies,
)

# The library's own symbols stay inside, or a program that links libperfquery would get ours.
layer_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'layer.map']

layer = shared_module('perfquery-layer',
  link_whole: layer_core,
  link_args: layer_link_args,
  link_depends: 'layer.map',
  dependencies: layer_dependencies,
  install: true,
  install_dir: private_libdir,
)

subdir('vulkan')
subdir('gl/calls')
