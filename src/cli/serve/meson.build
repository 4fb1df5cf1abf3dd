microhttpd = dependency('libmicrohttpd', version: '>= 0.9.71', required: get_option('serve'),
                        include_type: 'system')
has_verb = microhttpd.found()
if has_verb
  cli_sources += files('exposition.c', 'serve.c', 'totals.c')
  cli_dependencies += microhttpd.partial_dependency(compile_args: true, includes: true)
  configure_file(input: 'perfquery-serve.service.in', output: 'perfquery-serve.service',
    configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
    install_dir: 'lib/systemd/system',
  )
  install_data('grafana-dashboard.json')
endif
