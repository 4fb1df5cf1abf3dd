# pytest runs everything (scripts/test). These are the programs that it needs.
test_support = static_library('test-support', 'support/script.c', 'support/script-result.c',
  include_directories: includes)
test_dep = declare_dependency(link_with: test_support, include_directories: '.')

executable('drive', 'programs/drive.c', dependencies: [test_dep, perfquery_dep, threads])

cmocka = dependency('cmocka', required: get_option('tests'))
unit_dep = declare_dependency(dependencies: [test_dep, perfquery_private_dep, cmocka, libm])

# A folder for each topic. test_units.py runs each unit-*.c in them as a cmocka program.
if cmocka.found()
  subdir('gl')
  subdir('oracles')
  subdir('kernels')
  subdir('conformance')
  subdir('desktop')
  subdir('metrics')
  subdir('doctor')
  subdir('streams')
  subdir('timeline')
  subdir('mesa')
  subdir('recordings')
  subdir('recorder')
  subdir('diff')
  subdir('monitor')
  subdir('telemetry')
  subdir('calls')
  subdir('state')
  subdir('vulkan')
  subdir('opencl')
  subdir('analyzer')
  subdir('findings')
  subdir('experiment')
  subdir('stacks')
  subdir('robustness')
endif
