plain = ['b_sanitize=none']
executable('starter', 'starter.c', override_options: plain)
executable('static-starter', 'starter.c', link_args: '-static', override_options: plain)
executable('signals', 'signals.c', override_options: plain)
executable('vandal', 'vandal.c', dependencies: capture_dep)

puppet_libraries = [dependency('egl', required: get_option('layer')),
  dependency('glesv2', required: get_option('tests'))]
if puppet_libraries[0].found() and puppet_libraries[1].found()
  executable('puppet', 'puppet.c', dependencies: [puppet_libraries, dependency('threads')])
endif
