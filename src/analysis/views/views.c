/* The list of views, and the two ways in which `report` runs them. */
#include "analysis/views/views.h"

#include "analysis/findings/assessment.h"
#include "analysis/findings/print.h"

const struct view *const views[] = {
	&view_by_total,	      &view_by_context,
	&view_by_sample,      &view_by_scene,
	&view_by_frame,	      &view_by_scope,
	&view_by_call,	      &view_by_function,
	&view_by_shader,      &view_by_pass,
	&view_by_site,	      &view_by_submission,
	&view_by_batch,	      &view_by_process,
	&view_by_line,	      &view_by_source,
	&view_by_launch,      &view_by_process_units,
	&view_by_batch_units, &view_by_finding,
	&view_by_experiment,  NULL,
};

_Static_assert(ARRAY_SIZE(views) <= VIEWS_MAX + 1, "raise VIEWS_MAX");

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
views_report(const struct view *view, const struct view_request *request, struct row_sink *sink,
	     FILE *findings)
{
	struct loop loop = { request };
	const struct assessment *assessment = NULL;

	loop_add(&loop, (struct visitor){ view, .sink = sink });
	/* The table stands even if the findings fail. */
	if (findings)
		assessment =
			loop_add(&loop, (struct visitor){ &view_by_finding, .is_optional = true });

	int ret = loop_finish(&loop);
	if (!ret && assessment && !(ret = assessment->visitor.status))
		findings_print(findings, &assessment->findings);
	loop_release(&loop);
	return ret;
}

static void
trace_left_out(struct trace *trace, const struct ending *ending)
{
	for (size_t i = 1; i < ending->ranges.count; i++) {
		const struct pq_range_record *range = &ending->ranges.items[i];
		uint64_t start_ns = MIN(range[-1].end_ns, range->start_ns);

		trace_name_thread(trace, TRACE_GPU_PID, TRACE_TID_LEFT_OUT, "not recorded");
		trace_span(trace, &(struct trace_event){ "not recorded", "gap", TRACE_GPU_PID,
							 TRACE_TID_LEFT_OUT, start_ns,
							 range->start_ns - start_ns });
	}
}

int
views_write_trace(const struct view_request *request, FILE *file)
{
	static const struct view *const tracers[] = { &trace_of_counters, &trace_of_calls,
						      &trace_of_batches, &trace_of_launches,
						      &trace_of_submissions };
	struct trace *trace = trace_open(file);
	struct loop loop = { request };

	if (!trace)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++)
		loop_add(&loop, (struct visitor){ tracers[i], .trace = trace });

	int ret = loop_finish(&loop);
	trace_left_out(trace, &loop.model.ending);

	int closed = trace_close(trace, loop.model.reader);
	loop_release(&loop);
	return ret ? ret : closed;
}
