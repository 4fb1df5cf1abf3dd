perfquery_sources += files('plan.c')
