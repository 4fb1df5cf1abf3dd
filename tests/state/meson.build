if has_layer
  executable('state-scene', 'scene.c', dependencies: [egl, gl])
endif
executable('state-pictures', 'write-pictures.c', dependencies: analysis_dep)
