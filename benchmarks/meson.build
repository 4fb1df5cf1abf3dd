# benchmarks/run runs everything. A folder for each topic builds the programs that it needs.
if not get_option('benchmarks').disabled()
  subdir('diff')
  subdir('mesa')
  subdir('recordings')
  subdir('telemetry')
endif
