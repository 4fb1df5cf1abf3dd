if has_layer
  executable('experiment-tiles', 'tiles.c', dependencies: [egl, gl], include_directories: includes)
  executable('experiment-flight', 'flight.c', '../calls/stage.c',
    include_directories: '../calls',
    dependencies: [egl, gl],
  )
endif
