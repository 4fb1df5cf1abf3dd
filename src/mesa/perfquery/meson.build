# SPDX-License-Identifier: MIT

dep_perfquery = dependency('perfquery-mesa')

files_perfquery = files(
  'perfquery_intel.c',
  'perfquery_monitor.c',
  'perfquery_query.c',
  'perfquery_screen.c',
)
if with_gallium_crocus
  files_perfquery += files('perfquery_crocus.c')
endif
if with_gallium_iris
  files_perfquery += files('perfquery_iris.c')
endif

libperfquery_glue = static_library(
  'perfquery_glue',
  files_perfquery,
  include_directories : [
    inc_src, inc_include, inc_gallium, inc_gallium_aux, inc_intel,
    inc_gallium_drivers, inc_mesa, get_variable('inc_mapi', []),
  ],
  c_args : [
    '-DPERFQUERY_MESA_MAJOR=' + meson.project_version().split('.')[0],
    # These change the layout of iris's structs.
    get_variable('intel_common_args', []),
  ],
  gnu_symbol_visibility : 'hidden',
  dependencies : [
    dep_perfquery, dep_libdrm, dep_valgrind, idep_genxml, idep_mesautil,
    idep_nir_headers, idep_libintel_common,
    with_gallium_iris ? idep_intel_driver_ds : [],
  ],
)

if with_gallium_crocus
  driver_crocus = declare_dependency(
    dependencies : driver_crocus,
    link_with : libperfquery_glue,
  )
endif
if with_gallium_iris
  driver_iris = declare_dependency(
    dependencies : driver_iris,
    link_with : libperfquery_glue,
  )
endif
