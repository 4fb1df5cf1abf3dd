executable('render-thread', 'render-thread.c',
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray',
  dependencies: perfquery_private_dep,
)

executable('workers', 'workers.c', dependencies: [perfquery_dep, threads])

if has_layer
  executable('engine', 'engine.c', '../gl/scene.c', '../gl/window-system.c',
    include_directories: includes,
    dependencies: [test_dep, egl, dependency('gl'), dependency('x11'), libdl, threads],
  )
endif
