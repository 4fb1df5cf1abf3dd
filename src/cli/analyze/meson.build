has_verb = get_variable('has_html', false)
if has_verb
  cli_sources += files('analyze.c')
endif
