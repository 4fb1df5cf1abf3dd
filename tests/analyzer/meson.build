executable('invent', 'invent.c', dependencies: perfquery_private_dep)

scene_libraries = [dependency('egl', required: get_option('layer')),
  dependency('glesv2', required: get_option('tests'))]
if scene_libraries[0].found() and scene_libraries[1].found()
  executable('scene', 'scene.c', dependencies: scene_libraries)
endif
