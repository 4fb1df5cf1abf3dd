analysis_sources += files('calls.c', 'diff.c', 'facts.c', 'measures.c', 'series.c', 'statistics.c', 'views.c')
