analysis_sources += files(
  'assessment.c',
  'bottleneck.c',
  'experiment.c',
  'features.c',
  'findings.c',
  'limits.c',
  'parts.c',
  'print.c',
  'stutters.c',
  'table.c',
  'units.c',
  'words.c',
)
