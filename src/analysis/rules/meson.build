embed = find_program('embed.py')
rules_xml = files(meson.project_source_root() / 'xml/rules.xml')
rules_xsd = files(meson.project_source_root() / 'xml/rules.xsd')

analysis_sources += files('judge.c', 'load.c')
analysis_sources += custom_target(
  input: rules_xml,
  output: 'builtin-rules.c',
  command: [embed, '@OUTPUT@', 'rules_builtin_xml', '@INPUT@'],
)
analysis_dependencies += libm

if xmllint.found()
  custom_target('rules-check',
    input: rules_xsd + rules_xml,
    output: 'rules-checked',
    command: [xmllint, '--noout', '--quiet', '--nonet', '--schema', '@INPUT@'],
    capture: true,
    build_by_default: true,
  )
endif

install_data(rules_xml, rules_xsd)
