analysis_sources += files('kernels.c', 'launches.c', 'lines.c')
