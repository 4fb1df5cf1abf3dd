analysis_sources += files(
  'by-call.c',
  'by-frame.c',
  'by-group.c',
  'histogram.c',
  'log.c',
  'module.c',
  'names.c',
  'profile.c',
  'scan.c',
  'stutters.c',
)
