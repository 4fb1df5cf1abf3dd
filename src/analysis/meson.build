analysis_sources = files(
  'cell.c',
  'format/csv.c',
  'format/digits.c',
  'format/json.c',
  'format/pen.c',
  'format/table.c',
  'output.c',
  'rows.c',
  'trace.c',
  'view.c',
)
analysis_dependencies = [perfquery_private_dep, libm]

# Each of these folders is a module of views: see view.h.
module_lines = ''
foreach module : ['counters', 'calls', 'batches', 'lines', 'units', 'rules', 'html']
  has_module = true
  subdir(module)
  module_lines += has_module ? 'MODULE(@0@) '.format(module) : ''
endforeach
subdir('diff')

analysis = static_library('analysis', analysis_sources,
  configure_file(input: 'modules.h.in', output: 'modules.h', configuration: {'MODULES': module_lines}),
  dependencies: analysis_dependencies,
)
analysis_dep = declare_dependency(link_with: analysis, dependencies: analysis_dependencies)
