# A verb is VERB.c, which defines cli_verb_VERB. --help lists them in this order.
cli_verbs = [
  'list', 'doctor', 'register', 'sim', 'run', 'stat', 'record', 'report', 'diff', 'analyze',
  'experiment', 'capture', 'top', 'serve',
]

cli_sources = files(
  'arguments.c',
  'destination.c',
  'environment.c',
  'input.c',
  'main.c',
  'monitor.c',
  'options.c',
)

cli_dependencies = [analysis_dep, recorder_dep, declare_dependency(link_with: opencl_selection), libdl, libm]

zlib = dependency('zlib', required: get_option('compression'))
zstd = dependency('libzstd', required: get_option('compression'))
if zlib.found() and zstd.found()
  cli_sources += files('unpack.c')
  cli_dependencies += [
    zlib.partial_dependency(compile_args: true, includes: true),
    zstd.partial_dependency(compile_args: true, includes: true),
    declare_dependency(compile_args: '-DHAVE_COMPRESSION'),
  ]
endif

verb_lines = ''
foreach verb : cli_verbs
  # A verb of several files has a folder, which adds to the lists above, or clears has_verb.
  has_verb = verb != 'analyze' or get_variable('has_html', false)
  if fs.is_dir(verb)
    subdir(verb)
  elif has_verb
    cli_sources += files(verb + '.c')
  endif
  if has_verb
    verb_lines += 'VERB(@0@) '.format(verb)
  endif
endforeach

cli_dep = declare_dependency(
  sources: [
    cli_sources,
    configure_file(input: 'verbs.h.in', output: 'verbs.h', configuration: {'VERBS': verb_lines}),
  ],
  include_directories: '.',
  dependencies: cli_dependencies,
)
