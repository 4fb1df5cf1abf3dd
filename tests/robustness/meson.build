executable('load', 'load.c', 'journey.c', dependencies: [perfquery_dep, threads])
executable('faults', 'faults.c', 'inject.c', 'journey.c', dependencies: [perfquery_dep, libdl, libdrm_headers],
  export_dynamic: true)
shared_module('starve', 'starve.c', dependencies: libdl)
if has_layer
  executable('gl-load', 'gl-load.c', '../calls/stage.c', include_directories: '../calls',
    dependencies: [egl, gl, threads], export_dynamic: true)
endif

# scripts/build-checked makes the build folder that has these.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  fuzzers = []
  foreach name : ['xml', 'equation', 'recording', 'fdinfo', 'selection', 'spool']
    fuzzers += executable('fuzz-' + name, 'fuzz' / name + '.c', 'fuzz/fuzz.c',
      name == 'selection' ? files('../../src/opencl/selection.c') : [],
      dependencies: {'recording': analysis_dep, 'spool': recorder_dep}.get(name, perfquery_private_dep),
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
  alias_target('fuzzers', fuzzers)
endif
