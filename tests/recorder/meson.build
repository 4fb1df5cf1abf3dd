plain = ['b_sanitize=none']
executable('starter', 'starter.c', override_options: plain)
executable('static-starter', 'starter.c', link_args: '-static', override_options: plain)
executable('signals', 'signals.c', override_options: plain)
executable('vandal', 'vandal.c', dependencies: capture_dep)
