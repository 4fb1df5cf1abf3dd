if has_layer
  # The driver's calls to ioctl() and read() must reach this program's own.
  executable('mesa-query', 'mesa-query.c', '../own-time.c', include_directories: '..',
    export_dynamic: true, dependencies: [egl, gl, libdl])
endif
