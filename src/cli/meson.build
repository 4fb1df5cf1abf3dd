# A verb is VERB.c, which defines cli_verb_VERB. --help lists them in this order.
cli_verbs = [
  'list', 'doctor', 'register', 'sim', 'run', 'stat', 'record', 'report', 'diff', 'analyze', 'top',
  'serve',
]

cli_sources = files(
  'destination.c',
  'environment.c',
  'input.c',
  'layer-log.c',
  'main.c',
  'monitor.c',
  'on-demand.c',
  'options.c',
  'spawn.c',
)
subdir('follow')

cli_dependencies = [analysis_dep, libdl, libm]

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
