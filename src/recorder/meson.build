recorder_sources = files(
  'batches/batches.c',
  'batches/charge.c',
  'batches/history.c',
  'batches/stays.c',
  'batches/tracker.c',
  'calls.c',
  'children.c',
  'ending.c',
  'experiment.c',
  'file.c',
  'flight.c',
  'frames.c',
  'gate.c',
  'helper.c',
  'install.c',
  'launcher.c',
  'layer.c',
  'lines.c',
  'metadata.c',
  'ranges.c',
  'recorder.c',
  'remote.c',
  'ring.c',
  'spool.c',
  'start.c',
  'stream.c',
  'units/instdone.c',
  'units/sampler.c',
  'units/units.c',
  'user.c',
)
recorder_dependencies = [perfquery_private_dep, libdl]
subdir('events')
subdir('stacks')

up_from_bindir = ''
foreach part : get_option('bindir').split('/')
  up_from_bindir += '../'
endforeach

recorder = static_library('recorder', recorder_sources,
  c_args: '-DPRIVATE_LIBDIR_FROM_BINDIR="@0@"'.format(up_from_bindir + private_libdir),
  implicit_include_directories: false,
  dependencies: recorder_dependencies,
)
recorder_dep = declare_dependency(link_with: recorder, dependencies: recorder_dependencies)
