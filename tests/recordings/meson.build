executable('unit-blocks', 'unit-blocks.c', dependencies: unit_dep)
executable('unit-loop', 'unit-loop.c', dependencies: [unit_dep, analysis_dep],
  c_args: '-DDATA_FOLDER="@0@"'.format(meson.current_source_dir() / 'data'))
executable('unit-output', 'unit-output.c', dependencies: [unit_dep, analysis_dep])
executable('unit-records', 'unit-records.c', dependencies: unit_dep)
executable('spooler', 'spooler.c', dependencies: capture_dep)
executable('read-back', 'read-back.c', dependencies: perfquery_dep)
