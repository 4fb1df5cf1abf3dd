# benchmarks/run runs everything. A folder for each topic builds the programs that it needs.
if not get_option('benchmarks').disabled()
  shared_module('own-time', 'own-time.c', dependencies: libdl)
  subdir('analyzer')
  subdir('diff')
  subdir('experiment')
  subdir('mesa')
  subdir('recordings')
  subdir('telemetry')
  subdir('vulkan')
endif
