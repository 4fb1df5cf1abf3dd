/* The OA reports as trace events: who ran when, the gaps, and a track for each counter. */
#include "analysis/loop/loop.h"

/* Viewers choke on more, so a long recording gets a point for several samples. */
#define MAX_POINTS 500000

struct stretch {
	struct reports_sum sum;
	uint64_t start_ns, end_ns;
};

struct tracks {
	struct visitor visitor;
	size_t indexes[OA_SET_MAX_COUNTERS], counter_count;
	struct pq_result *result;
	uint64_t spans_per_point;
	uint64_t gap_count; /* up to the latest run, in whichever context */
	struct stretch slice, point;
	struct trace_arg args[OA_SET_MAX_COUNTERS];
	bool is_holding[OA_SET_MAX_COUNTERS]; /* the track's last point is a measured value */
};

static void
grow(const struct reports *reports, struct stretch *stretch, const struct pq_run *run)
{
	if (!stretch->sum.count)
		stretch->start_ns =
			MAX(stretch->end_ns, reports_get_cpu_ns(reports, run->start_ticks));
	stretch->sum.context = run->context;
	reports_add_run(reports, &stretch->sum, run);
	stretch->end_ns = MAX(stretch->start_ns, reports_get_cpu_ns(reports, run->end_ticks));
}

static void
end_slice(struct tracks *tracks)
{
	struct stretch *slice = &tracks->slice;
	bool is_drawn = slice->sum.count && slice->sum.context != OA_NO_CONTEXT;
	char name[32] = "any context";

	slice->sum.flags |= slice->sum.context_flags;
	slice->sum.count = slice->sum.context_flags = 0;
	if (!is_drawn)
		return;
	if (slice->sum.context != OA_UNKNOWN_CONTEXT)
		snprintf(name, sizeof(name), "context %u", slice->sum.context);
	pq_result_set_raw(tracks->result, &slice->sum.raw, slice->sum.flags);
	for (size_t i = 0; i < tracks->counter_count; i++)
		tracks->args[i] =
			(struct trace_arg){ tracks->result->set->counters[tracks->indexes[i]].name,
					    cell_of_counter(tracks->result, tracks->indexes[i]) };
	trace_span(tracks->visitor.trace,
		   &(struct trace_event){ name, "context", TRACE_GPU_PID, TRACE_TID_OA_CONTEXTS,
					  slice->start_ns, slice->end_ns - slice->start_ns,
					  tracks->args, tracks->counter_count,
					  pq_result_get_flags(tracks->result) });
}

/* A clock's rate is not 0 while others have the GPU. */
static bool
is_of_work(const struct tracks *tracks, size_t track)
{
	return !oa_words_include("hz mhz",
				 tracks->result->set->counters[tracks->indexes[track]].unit);
}

/* What comes after a point. A track holds its value until the next. */
enum sequel {
	SEQUEL_MEASURED,
	SEQUEL_IDLE, /* the command's contexts do not run */
	SEQUEL_UNKNOWN,
};

static void
end_point(struct tracks *tracks, enum sequel sequel)
{
	struct stretch *point = &tracks->point;

	if (!point->sum.count)
		return;
	point->sum.count = 0;
	pq_result_set_raw(tracks->result, &point->sum.raw, point->sum.flags);
	for (size_t i = 0; i < tracks->counter_count; i++) {
		const char *name = tracks->result->set->counters[tracks->indexes[i]].name;
		struct cell value = cell_of_counter(tracks->result, tracks->indexes[i]);
		bool is_known = value.type != CELL_NULL;

		if (is_known || tracks->is_holding[i])
			trace_counter(tracks->visitor.trace, TRACE_GPU_PID, name, point->start_ns,
				      is_known ? value : TRACE_UNKNOWN);
		if (is_known && sequel != SEQUEL_MEASURED)
			trace_counter(tracks->visitor.trace, TRACE_GPU_PID, name, point->end_ns,
				      sequel == SEQUEL_IDLE && is_of_work(tracks, i)
					      ? cell_uint(0)
					      : TRACE_UNKNOWN);
		tracks->is_holding[i] = is_known && sequel != SEQUEL_UNKNOWN;
	}
}

/* Of the last point, if @run does not follow it directly. It is NULL at the end. */
static enum sequel
get_sequel(const struct tracks *tracks, const struct pq_run *run)
{
	const struct model *model = tracks->visitor.model;

	if (!model->reports.is_of_command || model->reports.is_whole_gpu ||
	    model->reports.gap_count != tracks->gap_count)
		return SEQUEL_UNKNOWN;
	if (!run)
		return SEQUEL_IDLE;

	uint64_t next_ns = reports_get_cpu_ns(&model->reports, run->start_ticks);
	return ending_find_range(&model->ending, tracks->point.end_ns) !=
			       ending_find_range(&model->ending, next_ns)
		       ? SEQUEL_UNKNOWN
		       : SEQUEL_IDLE;
}

/* From the last point on. The tracks' 0 is no measurement there. */
static void
mark_idle(const struct tracks *tracks, uint64_t end_ns)
{
	uint64_t start_ns = tracks->point.end_ns;

	if (end_ns > start_ns)
		trace_span(tracks->visitor.trace,
			   &(struct trace_event){ "idle", "idle", TRACE_GPU_PID, TRACE_TID_OA_GAPS,
						  start_ns, end_ns - start_ns });
}

static void
add_run(struct tracks *tracks, const struct pq_run *run)
{
	const struct reports *reports = &tracks->visitor.model->reports;
	bool is_gap = reports_is_gap(reports, run);
	bool follows = !is_gap && run->start_ticks == tracks->slice.sum.end_ticks;

	if (!follows || run->context != tracks->slice.sum.context)
		end_slice(tracks);
	if (!follows && tracks->point.sum.count && get_sequel(tracks, run) == SEQUEL_IDLE)
		mark_idle(tracks, reports_get_cpu_ns(reports, run->start_ticks));
	if (!follows || tracks->point.sum.count >= tracks->spans_per_point)
		end_point(tracks, follows ? SEQUEL_MEASURED : get_sequel(tracks, run));
	if (!is_gap) {
		grow(reports, &tracks->slice, run);
		grow(reports, &tracks->point, run);
		return;
	}

	uint64_t start_ns = reports_get_cpu_ns(reports, run->start_ticks);
	trace_span(tracks->visitor.trace,
		   &(struct trace_event){ "reports lost", "gap", TRACE_GPU_PID, TRACE_TID_OA_GAPS,
					  start_ns,
					  reports_get_cpu_ns(reports, run->end_ticks) - start_ns,
					  .flags = run->flags | PQ_RESULT_REPORTS_LOST });
}

static int
take_run(void *state, const struct pq_run *run)
{
	struct tracks *tracks = state;

	if (!tracks->visitor.pass)
		return 0;
	add_run(tracks, run);
	tracks->gap_count = tracks->visitor.model->reports.gap_count;
	tracks->visitor.most_spans =
		tracks->spans_per_point - tracks->point.sum.count % tracks->spans_per_point;
	return 0;
}

/* The first pass has counted the spans. */
static int
prepare(struct tracks *tracks)
{
	const struct reports *reports = &tracks->visitor.model->reports;
	struct trace *trace = tracks->visitor.trace;
	struct reports_sum total;

	int count = view_select_counters(tracks->visitor.request, reports->set, tracks->indexes);
	if (count < 0)
		return count;
	reports_get_total(reports, &total);
	tracks->counter_count = count;
	tracks->spans_per_point = 1 + total.count * tracks->counter_count / MAX_POINTS;
	tracks->visitor.most_spans = tracks->spans_per_point;
	trace_name_process(trace, TRACE_GPU_PID, "GPU");
	trace_name_thread(trace, TRACE_GPU_PID, TRACE_TID_OA_CONTEXTS, "contexts");
	trace_name_thread(trace, TRACE_GPU_PID, TRACE_TID_OA_GAPS, "gaps");
	return pq_result_create(reports->set, &tracks->result) ? -ENOMEM : VIEW_AGAIN;
}

static int
end(void *state)
{
	struct tracks *tracks = state;

	if (!tracks->visitor.pass && tracks->visitor.model->reports.set)
		return prepare(tracks);
	end_slice(tracks);
	end_point(tracks, get_sequel(tracks, NULL));
	return 0;
}

static void
release(void *state)
{
	pq_result_destroy(((struct tracks *)state)->result);
}

const struct view trace_of_counters = {
	.size_bytes = sizeof(struct tracks),
	.needs = MODEL_REPORT_SUMS,
	.run = take_run,
	.end = end,
	.release = release,
};
