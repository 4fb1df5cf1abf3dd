cli_sources += files('facts.c', 'file.c', 'flight.c', 'options.c', 'record.c', 'stream.c')

# See source.h.
source_lines = ''
foreach source : ['calls', 'lines', 'batches', 'events', 'units', 'process']
  has_source = true
  if fs.is_dir(source)
    subdir(source)
  else
    cli_sources += files(source + '.c')
  endif
  source_lines += has_source ? 'SOURCE(@0@) '.format(source) : ''
endforeach
cli_sources += configure_file(input: 'sources.h.in', output: 'sources.h',
  configuration: {'SOURCES': source_lines},
)
