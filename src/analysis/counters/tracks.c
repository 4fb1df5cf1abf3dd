/* The OA reports as trace events: who ran when, the gaps, and a track for each counter. */
#include "analysis/counters/scan.h"

/* Viewers choke on more, so a long recording gets a point for several samples. */
#define MAX_POINTS 500000

struct stretch {
	uint64_t count; /* of spans; 0 while it is empty */
	uint64_t start_ns, end_ns, end_ticks;
	uint32_t context, flags;
	struct oa_raw raw;
};

struct tracks {
	struct scan *scan;
	struct trace *trace;
	struct pq_result *result;
	uint64_t spans_per_point;
	struct stretch slice, point;
	struct trace_arg args[OA_SET_MAX_COUNTERS];
	bool is_holding[OA_SET_MAX_COUNTERS]; /* the track's last point is a measured value */
};

/* Without correlations, the trace starts at 0. */
static uint64_t
place_ns(const struct scan *scan, uint64_t ticks)
{
	uint64_t cpu_ns = pq_reader_get_cpu_ns(scan->reader, ticks);

	return cpu_ns ? cpu_ns
		      : pq_reader_get_start_ns(scan->reader) + scan_get_time_ns(scan, ticks);
}

static void
grow(const struct scan *scan, struct stretch *stretch, const struct pq_run *run)
{
	if (!stretch->count) {
		stretch->start_ns = MAX(stretch->end_ns, place_ns(scan, run->start_ticks));
		stretch->context = run->context;
		stretch->flags = 0;
		pq_reader_clear_raw(scan->reader, &stretch->raw);
	}
	pq_reader_add_run(scan->reader, run, &stretch->raw);
	stretch->count += run->block.count;
	stretch->flags |= run->flags;
	stretch->end_ticks = run->end_ticks;
	stretch->end_ns = MAX(stretch->start_ns, place_ns(scan, run->end_ticks));
}

static void
end_slice(struct tracks *tracks)
{
	const struct scan *scan = tracks->scan;
	struct stretch *slice = &tracks->slice;
	bool is_drawn = slice->count && slice->context != OA_NO_CONTEXT;
	char name[32] = "any context";

	slice->count = 0;
	if (!is_drawn)
		return;
	if (slice->context != OA_UNKNOWN_CONTEXT)
		snprintf(name, sizeof(name), "context %u", slice->context);
	pq_result_set_raw(tracks->result, &slice->raw, slice->flags);
	for (size_t i = 0; i < scan->counter_count; i++)
		tracks->args[i] =
			(struct trace_arg){ scan->set->counters[scan->indexes[i]].name,
					    cell_of_counter(tracks->result, scan->indexes[i]) };
	trace_span(tracks->trace,
		   &(struct trace_event){ name, "context", TRACE_GPU_PID, TRACE_TID_OA_CONTEXTS,
					  slice->start_ns, slice->end_ns - slice->start_ns,
					  tracks->args, scan->counter_count,
					  pq_result_get_flags(tracks->result) });
}

/* A track holds its value until the next point, so where none is known it drops to 0. */
static void
end_point(struct tracks *tracks, bool is_followed)
{
	const struct scan *scan = tracks->scan;
	struct stretch *point = &tracks->point;

	if (!point->count)
		return;
	point->count = 0;
	pq_result_set_raw(tracks->result, &point->raw, point->flags);
	for (size_t i = 0; i < scan->counter_count; i++) {
		const char *name = scan->set->counters[scan->indexes[i]].name;
		struct cell value = cell_of_counter(tracks->result, scan->indexes[i]);
		bool is_known = value.type != CELL_NULL;

		if (is_known || tracks->is_holding[i])
			trace_counter(tracks->trace, TRACE_GPU_PID, name, point->start_ns,
				      is_known ? value : cell_uint(0));
		if (is_known && !is_followed)
			trace_counter(tracks->trace, TRACE_GPU_PID, name, point->end_ns,
				      cell_uint(0));
		tracks->is_holding[i] = is_known && is_followed;
	}
}

static void
add_run(struct tracks *tracks, const struct pq_run *run)
{
	bool is_gap = run->flags & PQ_RESULT_REPORTS_LOST;
	bool follows = !is_gap && run->start_ticks == tracks->slice.end_ticks;

	if (!follows || run->context != tracks->slice.context)
		end_slice(tracks);
	if (!follows || tracks->point.count >= tracks->spans_per_point)
		end_point(tracks, follows);
	if (!is_gap) {
		grow(tracks->scan, &tracks->slice, run);
		grow(tracks->scan, &tracks->point, run);
		return;
	}

	uint64_t start_ns = place_ns(tracks->scan, run->start_ticks);
	trace_span(tracks->trace,
		   &(struct trace_event){ "reports lost", "gap", TRACE_GPU_PID, TRACE_TID_OA_GAPS,
					  start_ns,
					  place_ns(tracks->scan, run->end_ticks) - start_ns,
					  .flags = run->flags });
}

static int
count_spans(const struct view_request *request, uint64_t *count)
{
	struct scan *scan;
	struct pq_run run;

	int ret = scan_open(request, &scan);
	if (ret)
		return ret;
	while (!(ret = scan_next(scan, SIZE_MAX, &run)))
		*count += run.block.count;
	scan_close(scan);
	return ret == -ENODATA ? 0 : ret;
}

static int
draw(struct tracks *tracks, uint64_t span_count)
{
	struct scan *scan = tracks->scan;
	struct pq_run run;
	int ret = scan->set ? pq_result_create(scan->set, &tracks->result) : 0;

	tracks->spans_per_point = 1 + span_count * scan->counter_count / MAX_POINTS;
	trace_name_process(tracks->trace, TRACE_GPU_PID, "GPU");
	trace_name_thread(tracks->trace, TRACE_GPU_PID, TRACE_TID_OA_CONTEXTS, "contexts");
	trace_name_thread(tracks->trace, TRACE_GPU_PID, TRACE_TID_OA_GAPS, "gaps");
	while (!ret && !(ret = scan_next(scan,
					 tracks->spans_per_point -
						 tracks->point.count % tracks->spans_per_point,
					 &run)))
		add_run(tracks, &run);
	if (ret != -ENODATA)
		return ret;
	end_slice(tracks);
	end_point(tracks, false);
	trace_add_flags(tracks->trace, pq_reader_get_flags(scan->reader));
	return 0;
}

int
counters_trace(const struct view_request *request, struct trace *trace)
{
	struct tracks tracks = { .trace = trace };
	struct view_request in_time = *request;
	uint64_t span_count = 0;

	in_time.frames.is_set = false;

	int ret = count_spans(&in_time, &span_count);
	if (ret || (ret = scan_open(&in_time, &tracks.scan)))
		return ret == -ENODATA ? 0 : ret;
	ret = draw(&tracks, span_count);
	pq_result_destroy(tracks.result);
	scan_close(tracks.scan);
	return ret;
}
