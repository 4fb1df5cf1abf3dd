cli_sources += files('facts.c', 'file.c', 'flight.c', 'options.c', 'record.c', 'stream.c')

# See source.h.
source_lines = ''
foreach source : ['calls', 'lines', 'batches', 'events', 'units', 'telemetry', 'process']
  if fs.exists(source / 'meson.build')
    has_source = true
    subdir(source)
  else
    has_source = fs.exists(source + '.c')
    cli_sources += has_source ? files(source + '.c') : []
  endif
  source_lines += has_source ? 'SOURCE(@0@) '.format(source) : ''
endforeach
cli_sources += configure_file(input: 'sources.h.in', output: 'sources.h',
  configuration: {'SOURCES': source_lines},
)
