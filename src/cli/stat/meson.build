cli_sources += files('print.c', 'run.c', 'stat.c')
cli_dependencies += libm

# `record` shares these.
cli_sources += files(
  '../follow/charge.c',
  '../follow/follow.c',
  '../follow/history.c',
  '../follow/tally.c',
)
