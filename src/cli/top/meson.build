ncurses = dependency('ncursesw', required: get_option('top'), include_type: 'system')
has_verb = ncurses.found()
if has_verb
  cli_sources += files('lines.c', 'screen.c', 'top.c', 'verb.c')
  # Its compiler flags would change libc's declarations for every other verb.
  cli_dependencies += ncurses.partial_dependency(link_args: true, links: true, includes: true)
endif
