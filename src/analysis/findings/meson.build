analysis_sources += files(
  'assessment.c',
  'findings.c',
  'table.c',
)
