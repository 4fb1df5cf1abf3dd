# benchmarks/run runs everything. A folder for each topic builds the programs that it needs.
if not get_option('benchmarks').disabled()
  foreach part : ['analyzer', 'calls', 'diff', 'gl', 'kernels', 'mesa', 'metrics', 'monitor', 'opencl',
      'recordings', 'streams', 'telemetry']
    if fs.exists(part / 'meson.build')
      subdir(part)
    endif
  endforeach
endif
