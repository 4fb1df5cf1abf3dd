executable('own-batch', 'own-batch.c', dependencies: perfquery_dep)

if has_layer
  example_common = declare_dependency(
    link_with: static_library('example-common', 'common.c', dependencies: [perfquery_dep, egl, gl]),
    include_directories: '.',
    dependencies: [perfquery_dep, egl, gl],
  )
  foreach name : ['intel-query', 'amd-monitor', 'engine-loop', 'slow-map']
    executable(name, name + '.c', dependencies: example_common)
  endforeach
endif
