if has_layer
  executable('calls-scene', 'scene.c', 'stage.c', dependencies: [egl, gl, threads])
  executable('calls-names', 'names.c', 'stage.c', dependencies: [egl, gl, threads])
  executable('calls-light', 'light.c', 'stage.c', dependencies: [egl, gl, threads])
  shared_module('faulty-driver', 'faulty-driver.c',
    dependencies: [libdl, gl.partial_dependency(compile_args: true)],
  )
  shared_module('nvidia-glfake', 'shared-channel.c',
    dependencies: [libdl, gl.partial_dependency(compile_args: true)],
  )
endif
executable('unit-calls', 'unit-calls.c', '../../src/capture/clock.c',
  dependencies: [unit_dep, analysis_dep])
