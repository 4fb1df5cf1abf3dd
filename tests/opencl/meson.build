opencl_loader = dependency('OpenCL', required: get_option('tests'))
if has_opencl and opencl_loader.found()
  opencl_host = executable('opencl-host', 'host.c', opencl_files,
    c_args: opencl_args, dependencies: opencl_loader)
  executable('opencl-ending', 'ending.c', c_args: opencl_args, dependencies: opencl_loader)
  executable('opencl-loading', 'loading.c', c_args: opencl_args, dependencies: libdl)
  shared_module('opencl-disguise', 'disguise.c', opencl_files, c_args: opencl_args)
endif
