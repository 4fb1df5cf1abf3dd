if has_layer
  executable('steady', 'steady.c', '../../tests/calls/stage.c',
    include_directories: '../../tests/calls',
    dependencies: [egl, gl],
  )
endif
