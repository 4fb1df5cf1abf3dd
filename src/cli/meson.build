# A verb is VERB.c, which defines cli_verb_VERB. --help lists them in this order.
cli_verbs = [
  'list', 'doctor', 'register', 'sim', 'run', 'stat', 'record', 'report', 'diff', 'analyze', 'top',
  'serve',
]

cli_sources = files(
  'environment.c',
  'layer-log.c',
  'main.c',
  'on-demand.c',
  'spawn.c',
)

cli_dependencies = [
  perfquery_private_dep,
  libdl,
]

verb_lines = ''
foreach verb : cli_verbs
  # A verb of several files has a folder, which adds to the lists above, or clears has_verb.
  has_verb = true
  if fs.is_dir(verb)
    subdir(verb)
  else
    cli_sources += files(verb + '.c')
  endif
  if has_verb
    verb_lines += 'VERB(@0@) '.format(verb)
  endif
endforeach

up_from_bindir = ''
foreach part : get_option('bindir').split('/')
  up_from_bindir += '../'
endforeach

cli_dep = declare_dependency(
  sources: [
    cli_sources,
    configure_file(input: 'verbs.h.in', output: 'verbs.h', configuration: {'VERBS': verb_lines}),
  ],
  include_directories: '.',
  compile_args: '-DPRIVATE_LIBDIR_FROM_BINDIR="@0@"'.format(up_from_bindir + private_libdir),
  dependencies: cli_dependencies,
)
