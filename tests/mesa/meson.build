gbm = dependency('gbm', required: get_option('tests'))
if has_layer and gbm.found()
  executable('swap-frames', 'swap-frames.c', dependencies: [egl, gl, gbm])
endif
