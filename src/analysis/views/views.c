/* The list of views. */
#include "analysis/views/views.h"

#include "analysis/calls/scan.h"
#include "analysis/lines/launches.h"

const struct view *const views[] = {
	&view_by_total,
	&view_by_context,
	&view_by_sample,
	&(struct view){ "frame", .reads_once = true, .run_alone = calls_by_frame },
	&(struct view){ "scope", .reads_once = true, .run_alone = calls_by_scope },
	&(struct view){ "call", .reads_once = true, .run_alone = calls_by_call },
	&(struct view){ "function", .reads_once = true, .run_alone = calls_by_function },
	&(struct view){ "shader", .reads_once = true, .run_alone = calls_by_shader },
	&view_by_batch,
	&view_by_process,
	&view_by_line,
	&view_by_source,
	&view_by_launch,
	&view_by_process_units,
	&view_by_batch_units,
	&view_by_finding,
	NULL,
};

_Static_assert(ARRAY_SIZE(views) <= VIEWS_MAX + 1, "raise VIEWS_MAX");

const struct extra_option view_options[] = {
	{ "sort", required_argument,
	  "  --sort cost|time   the order of GL calls, functions, shaders, scopes and frames\n" },
	{ "limit", required_argument,
	  "  --limit N          only the N costliest of them; 0 for all (calls: 50000)\n" },
	{ "rules", required_argument, "  --rules FILE       bottleneck rules of your own\n" },
	{ 0 },
};

const struct view *
view_find(const char *name)
{
	const struct view *const *view = views;

	while (*view && strcmp((*view)->name, name) != 0)
		view++;
	return *view;
}

void
views_list_names(const char *names[VIEWS_MAX + 1], const char *unwanted)
{
	for (const struct view *const *view = views; *view; view++) {
		if (!oa_words_include(unwanted, (*view)->name))
			*names++ = (*view)->name;
	}
	*names = NULL;
}

int
views_trace(const struct view_request *request, struct trace *trace)
{
	static const struct view *const tracers[] = { &trace_of_counters, &trace_of_batches };
	struct loop loop = { request };

	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++)
		loop_add(&loop, (struct visitor){ tracers[i], .trace = trace });

	int ret = loop_finish(&loop);
	loop_release(&loop);
	ret = ret ? ret : calls_trace(request, trace);
	return ret ? ret : launches_trace(request, trace);
}
