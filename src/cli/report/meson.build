cli_sources += files('destination.c', 'input.c', '../options.c', 'report.c')
cli_dependencies += analysis_dep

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
