util = static_library('util', 'abi.c', 'nearest.c', 'preload.c')
