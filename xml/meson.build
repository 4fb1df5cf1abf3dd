# In this order: a set can extend only earlier ones.
our_xml = files('platforms.xml', 'aliases.xml', 'statistics.xml', 'core.xml')

example_xml = files('examples/derived.xml', 'examples/events.xml', 'examples/registers.xml')

intel_xml = []
lacking = []
mesa_source = get_option('mesa-source')
if mesa_source != ''
  mesa_source = meson.global_source_root() / fs.expanduser(mesa_source)
  newer_source = mesa_source / fs.expanduser(get_option('newer-mesa-source'))
  foreach platform : '''hsw bdw chv sklgt2 sklgt3 sklgt4 bxt kblgt2 kblgt3 glk cflgt2 cflgt3 icl
      ehl tglgt1 tglgt2 rkl dg1 adl acmgt1 acmgt2 acmgt3 mtlgt2 mtlgt3 arlgt1 arlgt2 lnl
      bmg ptl'''.split()
    file = 'src/intel/perf/oa-@0@.xml'.format(platform)
    if fs.is_file(mesa_source / file)
      intel_xml += files(mesa_source / file)
    elif fs.is_file(newer_source / file)
      intel_xml += files(newer_source / file)
    else
      lacking += platform
    endif
  endforeach
  if not fs.is_dir(mesa_source / 'src/intel/perf') or intel_xml.length() == 0
    error('-Dmesa-source: no src/intel/perf/oa-*.xml in', mesa_source)
  endif
endif
summary('Platforms with Intel\'s sets (-Dmesa-source)', intel_xml.length())
if lacking.length() > 0
  summary('Platforms with only Core (Mesa 26.1 has them all)', ' '.join(lacking))
endif

xmllint = find_program('xmllint', required: get_option('schema-check'))
if xmllint.found()
  custom_target('schema-check',
    input: files('metrics.xsd') + our_xml + example_xml,
    output: 'schema-checked',
    command: [xmllint, '--noout', '--quiet', '--nonet', '--schema', '@INPUT@'],
    capture: true,
    build_by_default: true,
  )
endif

install_data('metrics.xsd')
install_data(example_xml, install_dir: get_option('datadir') / 'perfquery/examples')
