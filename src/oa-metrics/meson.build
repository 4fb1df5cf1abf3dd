# At -O2 gcc leaves a loop over counters scalar unless it knows its length.
vectorize = cc.get_supported_arguments('-ftree-vectorize')
expat_64 = cc.has_header_symbol('expat.h', 'XML_GetCurrentByteIndex64', dependencies: expat) ? [
  '-DHAVE_EXPAT_64'] : []

oa_metrics = static_library('oa-metrics',
  'allowlist.c',
  'block/accumulate.c',
  'block/block.c',
  'block/columns.c',
  'block/compile.c',
  'block/row.c',
  'block/steps-avx2.c',
  'block/steps.c',
  'builder.c',
  'catalog.c',
  'equation.c',
  'evaluate.c',
  'events.c',
  'generation.c',
  'gpu.c',
  'link.c',
  'raw.c',
  'reader.c',
  'report.c',
  'uuid.c',
  'wide.c',
  'wrap.c',
  'xml.c',
  # Vectors pass only between static functions, so their calling convention does not matter.
  c_args: [cc.get_supported_arguments('-Wno-psabi'), vectorize, expat_64],
  include_directories: includes,
  dependencies: expat,
  link_with: util,
)

oa_generate = executable('oa-generate', 'generate.c',
  include_directories: includes,
  link_with: oa_metrics,
)

oa_tables = static_library('oa-tables',
  custom_target('oa-tables',
    output: 'oa-tables.c',
    command: [oa_generate, '@OUTPUT@', our_xml, intel_xml.length() > 0 ? ['--intel', intel_xml] : []],
  ),
  include_directories: includes,
)
