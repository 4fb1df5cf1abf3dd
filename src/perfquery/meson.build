perfquery_sources = files(
  'batch.c',
  'catalog.c',
  'context.c',
  'device.c',
  'discovery.c',
  'procfs.c',
  'query.c',
  'result.c',
  'sysfs.c',
)
# Only our own tools use these, so the installed library leaves them out.
perfquery_tool_sources = []
subdir('kernel')
subdir('oa')
subdir('gl')
subdir('stream')
subdir('plan')
subdir('recording')
subdir('usage')
subdir('telemetry')

# The same code without the version script: for our own tools, which use its private headers too.
perfquery_private = static_library('perfquery-private', perfquery_sources, perfquery_tool_sources,
  include_directories: includes,
  c_args: vectorize,
  implicit_include_directories: false,
  dependencies: [libdrm, threads],
)
perfquery_private_dep = declare_dependency(
  link_with: [perfquery_private, oa_metrics, oa_tables, util],
  include_directories: includes,
  dependencies: [libdrm, expat, threads],
)

libperfquery = library('perfquery',
  objects: perfquery_private.extract_objects(perfquery_sources),
  link_with: [oa_metrics, oa_tables, util],
  dependencies: [libdrm, expat, threads],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'perfquery.map',
  link_depends: 'perfquery.map',
  include_directories: include_directories('../../include'), # for perfquery-uninstalled.pc
  version: meson.project_version(),
  install: true,
)
perfquery_dep = declare_dependency(link_with: libperfquery, include_directories: includes)
meson.override_dependency('perfquery', perfquery_dep)

install_subdir(meson.project_source_root() / 'include', install_dir: get_option('includedir'),
  strip_directory: true)
import('pkgconfig').generate(libperfquery, description: 'Performance counters of Intel GPUs')
