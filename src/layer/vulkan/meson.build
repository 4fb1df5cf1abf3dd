# A part of the call profiler's library, with which it shares frames, threads and batches.
vulkan_adapter = []
foreach folder : [get_option('prefix') / get_option('datadir'), '/usr/share']
  vulkan_registry = folder / 'vulkan/registry/vk.xml'
  if fs.exists(vulkan_registry)
    break
  endif
endforeach
has_vulkan = (not get_option('vulkan').disabled() and fs.exists(vulkan_registry) and
  cc.has_header_symbol('vulkan/vk_layer.h', 'VK_EXT_shader_module_identifier'))
if not has_vulkan
  assert(not get_option('vulkan').enabled(),
    'the Vulkan layer needs vk.xml and headers of 1.3.219 or later: install libvulkan-dev')
  subdir_done()
endif

vulkan_generated = custom_target('vulkan-wrappers',
  input: vulkan_registry,
  output: ['wrappers.c', 'vulkan-functions.h'],
  command: [find_program('python3'), files('generate_vulkan.py'), '@OUTPUT@', '@INPUT@'],
)

# These are alike and have no logic. Debug information and checks would only slow the build.
vulkan_wrappers = static_library('vulkan-wrappers', vulkan_generated,
  c_args: [layer_c_args, '-O1', '-foptimize-sibling-calls', '-g0', '-fno-sanitize=all'],
  dependencies: capture_dep.partial_dependency(compile_args: true, includes: true),
)

vulkan_adapter = static_library('vulkan-adapter',
  'call.c',
  'chain.c',
  'command-buffers.c',
  'oa-counters.c',
  'device.c',
  'execution.c',
  'frames.c',
  'instance.c',
  'newer.c',
  'objects.c',
  'passes.c',
  'pipelines.c',
  'queries.c',
  'queue.c',
  'results.c',
  'submit.c',
  'transfers.c',
  'work.c',
  vulkan_generated[1],
  c_args: layer_c_args,
  link_whole: vulkan_wrappers,
  dependencies: layer_dependencies,
)

subdir('implicit_layer.d')
