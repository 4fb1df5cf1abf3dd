/* Kernel launches, as rows and as trace events. */
#include "analysis/lines/kernels.h"

/* Spans of a track must not cross, so a queue that runs launches side by side gets several. */
struct track {
	uint32_t pid, queue;
	uint64_t busy_until_ns;
};

struct launches {
	struct visitor visitor;
	uint64_t count;
	uint32_t flags;
	ARRAY_OF(struct track) tracks;
};

static struct cell
time_cell(const struct pq_kernel_launch *launch, uint64_t value)
{
	return launch->finished_ns ? cell_uint(value)
				   : cell_null("the driver did not time this launch");
}

static const struct column columns[] = {
	{ "launch", NULL, COLUMN_KEY },
	{ "kernel", NULL, COLUMN_KEY },
	{ "gpu_ns", "ns" },
	{ "waited_ns", "ns" },
	{ "items" },
	{ "instrumented" },
	{ "pid" },
	{ "queue" },
	{ "queued_ns", "ns", .is_detail = true },
	{ "submitted_ns", "ns", .is_detail = true },
	{ "started_ns", "ns", .is_detail = true },
	{ "finished_ns", "ns", .is_detail = true },
};

static int
take_row(struct launches *launches, const struct pq_record *record,
	 const struct pq_kernel_launch *launch)
{
	static const struct table table = { columns, ARRAY_SIZE(columns) };
	const struct cell cells[ARRAY_SIZE(columns)] = {
		cell_uint(launches->count),
		cell_text(launch->name),
		time_cell(launch, launch->finished_ns - launch->started_ns),
		time_cell(launch, launch->started_ns - MIN(launch->queued_ns, launch->started_ns)),
		cell_uint(launch->items),
		cell_bool(launch->is_instrumented != 0),
		cell_uint(record->pid),
		cell_uint(launch->queue),
		cell_uint(launch->queued_ns),
		time_cell(launch, launch->submitted_ns),
		time_cell(launch, launch->started_ns),
		time_cell(launch, launch->finished_ns),
	};

	int ret = kernel_refuse_frames(launches->visitor.request);
	if (!ret && !launches->count++)
		ret = launches->visitor.sink->begin(launches->visitor.sink, &table);
	return ret ? ret
		   : launches->visitor.sink->row(launches->visitor.sink,
						 &(struct row){ cells, launches->flags });
}

static int
end_rows(void *state)
{
	const struct launches *launches = state;
	const struct view_request *request = launches->visitor.request;

	if (!launches->count)
		return pq_fail(request->context, -ENODATA,
			       "%s has no OpenCL launches; record with --lines KERNEL",
			       request->input->name);
	return view_end(state,
			launches->flags | (pq_reader_get_flags(launches->visitor.model->reader) &
					   ~PQ_RESULT_SIMULATED));
}

static int
take_track(struct launches *launches, uint32_t pid, const struct pq_kernel_launch *launch,
	   uint32_t *tid)
{
	size_t index = 0;
	char name[32];

	for (; index < launches->tracks.count; index++) {
		const struct track *track = &launches->tracks.items[index];

		if (track->pid == pid && track->queue == launch->queue &&
		    (!launch->finished_ns || track->busy_until_ns <= launch->started_ns))
			break;
	}
	*tid = TRACE_TID_QUEUES + index;
	if (index == launches->tracks.count) {
		if (!array_push(&launches->tracks, (struct track){ pid, launch->queue }))
			return -ENOMEM;
		snprintf(name, sizeof(name), "OpenCL queue %u", launch->queue);
		trace_name_thread(launches->visitor.trace, pid, *tid, name);
	}
	if (launch->finished_ns)
		launches->tracks.items[index].busy_until_ns = launch->finished_ns;
	return 0;
}

static int
take_events(struct launches *launches, const struct pq_record *record,
	    const struct pq_kernel_launch *launch)
{
	const struct trace_arg args[] = {
		{ "items", cell_uint(launch->items) },
		{ "instrumented", cell_bool(launch->is_instrumented != 0) },
		{ "queued_ns", cell_uint(launch->queued_ns) },
		{ "submitted_ns", time_cell(launch, launch->submitted_ns) },
		{ "simulated", cell_bool(true) },
	};
	struct trace_event event = {
		launch->name, "opencl-queued",
		record->pid,  .start_ns = launch->queued_ns,
		.args = args, .arg_count = ARRAY_SIZE(args) - !launches->flags,
	};

	int ret = take_track(launches, record->pid, launch, &event.tid);
	if (ret)
		return ret;
	trace_instant(launches->visitor.trace, &event);
	if (launch->finished_ns) {
		event.category = "opencl";
		event.start_ns = launch->started_ns;
		event.duration_ns = launch->finished_ns - launch->started_ns;
		trace_span(launches->visitor.trace, &event);
	}
	return 0;
}

static int
take_record(void *state, const struct pq_record *record)
{
	const struct visitor *visitor = state;
	struct pq_kernel_launch launch;

	if (record->type == PQ_RECORD_SIMULATED_LAUNCH)
		((struct launches *)state)->flags = PQ_RESULT_SIMULATED;
	if (record->type != PQ_RECORD_KERNEL_LAUNCH)
		return 0;
	if (record->size_bytes < sizeof(launch))
		return kernel_record_fail(visitor->request, record);
	memcpy(&launch, record->data, sizeof(launch));
	terminate_name(launch.name);
	if (launch.finished_ns < launch.started_ns)
		launch.submitted_ns = launch.started_ns = launch.finished_ns = 0;
	if (!view_includes_time(visitor->request, visitor->model->reader, launch.queued_ns))
		return 0;
	return (visitor->trace ? take_events : take_row)(state, record, &launch);
}

static void
release(void *state)
{
	free(((struct launches *)state)->tracks.items);
}

const struct view view_by_launch = {
	.name = "launch",
	.size_bytes = sizeof(struct launches),
	.reads_once = true,
	.record = take_record,
	.end = end_rows,
};

const struct view trace_of_launches = {
	.size_bytes = sizeof(struct launches),
	.record = take_record,
	.release = release,
};
