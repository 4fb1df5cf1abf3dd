has_source = has_opencl
if has_source
  cli_sources += files('lines.c')
  cli_dependencies += declare_dependency(link_with: opencl_selection)
endif
