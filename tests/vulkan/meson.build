vulkan = dependency('vulkan', required: get_option('tests'))
vulkan_glslang = find_program('glslangValidator', required: get_option('tests'))
if not vulkan.found() or not vulkan_glslang.found()
  subdir_done()
endif

vulkan_shaders = []
foreach source : ['rounds.comp', 'rounds.frag', 'square.vert']
  vulkan_shaders += custom_target(
    input: source,
    output: source + '.h',
    command: [vulkan_glslang, '--quiet', '-V', '--vn', source.underscorify(), '-o', '@OUTPUT@',
      '@INPUT@'],
  )
endforeach
vulkan_stage = static_library('vulkan-stage', 'stage.c', vulkan_shaders,
  dependencies: [test_dep, vulkan],
)
vulkan_stage_dep = declare_dependency(link_with: vulkan_stage,
  dependencies: [test_dep, vulkan, threads],
)
executable('game', 'game.c', dependencies: vulkan_stage_dep)
executable('queues', 'queues.c', dependencies: vulkan_stage_dep)
shared_module('ntdll', 'ntdll.c', name_prefix: '', dependencies: test_dep.partial_dependency(
  compile_args: true, includes: true))
