# Nothing here is compiled by this build: scripts/build-mesa copies perfquery/ into Mesa's tree.
# There it finds the library, with the layout of the GL extensions, through this file.
archives = []
foreach archive : [perfquery_private, oa_metrics, oa_tables, util]
  archives += archive.full_path().replace(' ', '\\ ')
endforeach

configure_file(input: 'perfquery-mesa.pc.in', output: 'perfquery-mesa.pc', configuration: {
  'VERSION': meson.project_version(),
  'SOURCE': meson.project_source_root().replace(' ', '\\ '),
  'ARCHIVES': ' '.join(archives),
})
