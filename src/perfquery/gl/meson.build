perfquery_sources += files(
  'functions.c',
  'pool.c',
  'portable.c',
)
perfquery_tool_sources += files('layout.c', 'listing.c')

registries = []
# Debian's khronos-api lacks EGL's part of the registry. glad has all of it, on other systems too.
glad = run_command('sh', '-c', 'ls -d /usr/lib/python3*/*-packages/glad/files', check: false)
foreach file : ['gl.xml', 'glx.xml', 'egl.xml']
  foreach folder : [get_option('prefix') / get_option('datadir') / 'khronos-api',
                    '/usr/share/khronos-api'] + glad.stdout().split()
    if fs.exists(folder / file)
      registries += folder / file
      break
    endif
  endforeach
endforeach

gl_registry = registries.length() > 0 and fs.name(registries[0]) == 'gl.xml' ? registries[0] : []
gl_enum_names = static_library('gl-enum-names', 'enum-names.c',
  custom_target(
    output: 'enum-table.c',
    depend_files: gl_registry,
    command: [find_program('python3'), files('enum-names.py'), '@OUTPUT@', gl_registry],
  ),
  c_args: '-Wno-overlength-strings',
)
