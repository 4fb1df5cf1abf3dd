if scene_libraries[0].found() and scene_libraries[1].found()
  executable('planted', 'planted.c', dependencies: scene_libraries, include_directories: includes)
endif
