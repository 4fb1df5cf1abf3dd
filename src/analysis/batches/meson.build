analysis_sources += files('batches.c', 'processes.c', 'sheet.c', 'timeline.c')
