# The tests compile the planted programs themselves, with the options that each is about.
executable('without-perf', 'without-perf.c')
if has_layer
  executable('undisturbed', 'undisturbed.c', '../calls/stage.c', dependencies: [egl, gl, threads])
endif
