executable('unit-reports', 'unit-reports.c', dependencies: unit_dep, link_with: sim_gpu)
if has_layer
  executable('unit-span', 'unit-span.c', dependencies: [unit_dep, capture_dep])
endif

desktop_vulkan = dependency('vulkan', required: get_option('tests'))
desktop_glslang = find_program('glslangValidator', required: get_option('tests'))
if not desktop_vulkan.found() or not desktop_glslang.found()
  subdir_done()
endif

desktop_shaders = []
foreach source : ['empty.comp', 'origin.vert']
  desktop_shaders += custom_target(
    input: source,
    output: source + '.h',
    command: [desktop_glslang, '--quiet', '-V', '--vn', source.underscorify(), '-o', '@OUTPUT@',
      '@INPUT@'],
  )
endforeach
executable('anv-client', 'anv-client.c', desktop_shaders,
  dependencies: [test_dep, perfquery_dep, desktop_vulkan],
)
