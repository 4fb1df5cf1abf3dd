project('perfquery', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPERFQUERY_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  # Every evaluator must give the same doubles.
  '-ffp-contract=off',
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-iquote' + (meson.project_source_root() / 'src'),
  language: 'c',
)

# With generic tuning gcc copies samples by `rep movs`, which took a tenth of a query's time.
add_project_arguments(cc.get_supported_arguments('-mtune=skylake'), language: 'c')

includes = include_directories('include')

expat = dependency('expat')
libdrm = dependency('libdrm', include_type: 'system')
libdrm_headers = libdrm.partial_dependency(compile_args: true, includes: true)
threads = dependency('threads')
libm = cc.find_library('m', required: false)
libdl = cc.find_library('dl', required: false)

# What perfquery-cli starts or preloads, relative to the prefix.
private_libdir = get_option('libdir') / 'perfquery'

subdir('xml')
subdir('src/util')
subdir('src/oa-metrics')
subdir('src/perfquery')
subdir('src/sim')
subdir('src/analysis')
subdir('src/capture')
subdir('src/layer')
subdir('src/opencl')
subdir('src/mesa')
subdir('src/recorder')
subdir('src/cli')

# At the top of the build folder, from where it finds the rest.
cli = executable('perfquery-cli', dependencies: cli_dep, install: true)

if not get_option('tests').disabled()
  subdir('tests')
endif
subdir('examples')
subdir('benchmarks')
subdir('packaging')
