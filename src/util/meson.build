util = static_library('util', 'nearest.c', 'preload.c')
