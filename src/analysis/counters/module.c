#include "analysis/counters/scan.h"

static const struct view views[] = {
	{ "total", counters_by_total, .reads_once = true },
	{ "context", counters_by_context, .reads_once = true },
	{ "sample", counters_by_sample, .reads_once = true },
	{ NULL },
};

const struct view_module view_module_counters = { .views = views, .trace = counters_trace };
