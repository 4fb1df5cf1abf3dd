# The command as a build with no -Dmesa-source makes it: these tables win over the library's.
executable('cli-without-intel',
  custom_target('bare-tables', output: 'bare-tables.c', command: [oa_generate, '@OUTPUT@', our_xml]),
  objects: cli.extract_all_objects(recursive: false),
  dependencies: cli_dependencies,
)
executable('unit-result', 'unit-result.c', dependencies: unit_dep)
