libtracefs = dependency('libtracefs', version: '>= 1.6', include_type: 'system',
  required: get_option('tracefs'))
libtraceevent = dependency('libtraceevent', include_type: 'system', required: get_option('tracefs'))
if libtracefs.found() and libtraceevent.found()
  cli_sources += files('join.c', 'source.c', 'threads.c', 'tracer.c')
  foreach library : [libtracefs, libtraceevent]
    cli_dependencies += library.partial_dependency(compile_args: true, includes: true)
  endforeach
else
  cli_sources += files('absent.c')
endif
