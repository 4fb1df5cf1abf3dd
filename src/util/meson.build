util = static_library('util', 'abi.c', 'message.c', 'nearest.c', 'on-demand.c', 'preload.c',
  'temporary.c')
