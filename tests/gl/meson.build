executable('unit-disjoint', 'unit-disjoint.c', dependencies: unit_dep)

if not has_layer
  subdir_done()
endif

gl_drive_sources = files('gl-drive.c', 'scene.c', 'window-system.c')
executable('gl-drive', gl_drive_sources,
  # Found by symbol at run time, so the linker must not drop it.
  link_args: ['-Wl,--no-as-needed', '-lGL'],
  dependencies: [test_dep, perfquery_dep, egl, dependency('gl'), dependency('x11'), libdl],
)
executable('gl-drive-dlopen', gl_drive_sources,
  c_args: '-DLOAD_AT_RUN_TIME',
  dependencies: [test_dep, perfquery_dep, libdl],
)
executable('lookups', 'lookups.c', dependencies: libdl)
shared_module('lookups-module', 'lookups.c',
  link_args: ['-Wl,--no-as-needed', '-lEGL'],
  dependencies: libdl,
)
