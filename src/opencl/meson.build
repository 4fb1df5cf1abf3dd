# The command checks a selection even if it has no layer to give it to.
opencl_selection = static_library('opencl-selection', 'selection.c')

opencl_option = get_option('opencl')
llvm_config = find_program('llvm-config', 'llvm-config-14', required: opencl_option)
has_opencl = llvm_config.found() and cc.has_header('CL/cl_layer.h', required: opencl_option,
  args: '-DCL_TARGET_OPENCL_VERSION=300')
if not has_opencl
  subdir_done()
endif

llvm_prefix = run_command(llvm_config, '--prefix', check: true).stdout().strip()
llvm_libdir = run_command(llvm_config, '--libdir', check: true).stdout().strip()
libclang = cc.find_library('clang', dirs: llvm_libdir, required: opencl_option)
clang = find_program(llvm_prefix / 'bin/clang', required: opencl_option)
has_opencl = libclang.found() and clang.found()
if not has_opencl
  subdir_done()
endif
clang_headers = run_command(clang, '-print-resource-dir', check: true).stdout().strip() / 'include'

opencl_files = files('files.c')
opencl_args = ['-DCL_TARGET_OPENCL_VERSION=300', '-DCL_USE_DEPRECATED_OPENCL_1_2_APIS']

executable('perfquery-instrument',
  opencl_files,
  'instrument/main.c',
  'instrument/syntax.c',
  'instrument/text.c',
  'instrument/watch.c',
  c_args: ['-isystem' + llvm_prefix / 'include', '-DCLANG_HEADERS="@0@"'.format(clang_headers)],
  link_with: opencl_selection,
  dependencies: libclang,
  install: true,
  install_dir: private_libdir,
)

runtime_text = fs.read('device/slot.h') + fs.read('device/runtime.cl') + fs.read('device/pocl.cl')
runtime_text = runtime_text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')

shared_module('perfquery-opencl',
  capture_exec_source,
  'clock.c',
  'entry.c',
  'event.c',
  'extension.c',
  opencl_files,
  'kernel.c',
  'launch.c',
  'layer.c',
  'lexer.c',
  'macros.c',
  'manifest.c',
  'pasting.c',
  'pending.c',
  'print.c',
  'profile.c',
  'program.c',
  'queue.c',
  'sample.c',
  'twin.c',
  'unit.c',
  'wait.c',
  'words.c',
  'workspace.c',
  configure_file(input: 'runtime.h.in', output: 'runtime.h', configuration: {'TEXT': runtime_text}),
  c_args: [opencl_args, '-DCLANG_PROGRAM="@0@"'.format(clang.full_path()), '-Wno-overlength-strings'],
  # The work at exit needs the code still there.
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'opencl.map'],
  link_depends: 'opencl.map',
  link_with: opencl_selection,
  dependencies: [capture_dep, libdl],
  install: true,
  install_dir: private_libdir,
)
