if has_layer
  executable('three-shaders', 'three-shaders.c', '../../tests/calls/stage.c',
    include_directories: '../../tests/calls',
    dependencies: [egl, gl],
  )
endif
