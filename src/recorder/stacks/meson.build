libdw = dependency('libdw', include_type: 'system', required: get_option('stacks').require(
  host_machine.cpu_family() == 'x86_64', error_message: 'stacks are sampled on x86-64 only'))
if libdw.found()
  recorder_sources += files(
    'demangle.c',
    'maps.c',
    'perf-event.c',
    'perf-map.c',
    'ptrace.c',
    'sampler.c',
    'stacks.c',
    'symbol-table.c',
    'symbols.c',
    'table.c',
    'unwinder.c',
  )
  recorder_dependencies += libdw.partial_dependency(compile_args: true, includes: true)
else
  recorder_sources += files('absent.c')
endif
