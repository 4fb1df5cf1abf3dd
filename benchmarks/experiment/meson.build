if has_layer
  executable('problems', 'problems.c', '../../tests/calls/stage.c',
    include_directories: '../../tests/calls',
    dependencies: [egl, gl, libm],
  )
endif
