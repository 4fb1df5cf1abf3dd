libtracefs = dependency('libtracefs', version: '>= 1.6', include_type: 'system',
  required: get_option('tracefs'))
libtraceevent = dependency('libtraceevent', include_type: 'system', required: get_option('tracefs'))
if libtracefs.found() and libtraceevent.found()
  recorder_sources += files('events.c', 'join.c', 'threads.c', 'tracer.c')
  foreach library : [libtracefs, libtraceevent]
    recorder_dependencies += library.partial_dependency(compile_args: true, includes: true)
  endforeach
else
  recorder_sources += files('absent.c')
endif
