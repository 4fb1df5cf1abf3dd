#include "analysis/lines/launches.h"

#include <errno.h>

#include "analysis/lines/kernels.h"
#include "perfquery/context-private.h"

/* Spans of a track must not cross, so a queue that runs launches side by side gets several. */
struct track {
	uint32_t pid, queue;
	uint64_t busy_until_ns;
};

struct reading {
	const struct view_request *request;
	int (*take)(struct reading *reading, const struct pq_record *record,
		    const struct pq_kernel_launch *launch);
	struct row_sink *sink;
	struct trace *trace;
	uint64_t count;
	ARRAY_OF(struct track) tracks;
};

static int
visit(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	struct reading *reading = user;
	struct pq_kernel_launch launch;

	if (record->type != PQ_RECORD_KERNEL_LAUNCH)
		return 0;
	if (record->size_bytes < sizeof(launch))
		return kernel_record_fail(reading->request, record);
	memcpy(&launch, record->data, sizeof(launch));
	terminate_name(launch.name);
	if (launch.finished_ns < launch.started_ns)
		launch.submitted_ns = launch.started_ns = launch.finished_ns = 0;
	if (!view_includes_time(reading->request, reader, launch.queued_ns))
		return 0;
	return reading->take(reading, record, &launch);
}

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
take_row(struct reading *reading, const struct pq_record *record,
	 const struct pq_kernel_launch *launch)
{
	static const struct table table = { columns, ARRAY_SIZE(columns) };
	const struct cell cells[ARRAY_SIZE(columns)] = {
		cell_uint(reading->count),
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

	int ret = kernel_refuse_frames(reading->request);
	if (!ret && !reading->count++)
		ret = reading->sink->begin(reading->sink, &table);
	return ret ? ret : reading->sink->row(reading->sink, &(struct row){ cells });
}

int
launches_view(const struct view_request *request, struct row_sink *sink)
{
	struct reading reading = { request, take_row, .sink = sink };
	struct pq_reader *reader;

	int ret = view_scan(request, visit, &reading, &reader);
	if (ret)
		return ret;

	uint32_t flags = pq_reader_get_flags(reader) & ~(uint32_t)PQ_RESULT_SIMULATED;
	pq_reader_close(reader);
	if (!reading.count)
		return pq_fail(request->context, -ENODATA,
			       "%s has no OpenCL launches; record with --lines KERNEL",
			       request->input->name);
	return sink->end(sink, flags);
}

static int
take_track(struct reading *reading, uint32_t pid, const struct pq_kernel_launch *launch,
	   uint32_t *tid)
{
	size_t index = 0;
	char name[32];

	for (; index < reading->tracks.count; index++) {
		const struct track *track = &reading->tracks.items[index];

		if (track->pid == pid && track->queue == launch->queue &&
		    (!launch->finished_ns || track->busy_until_ns <= launch->started_ns))
			break;
	}
	*tid = TRACE_TID_QUEUES + index;
	if (index == reading->tracks.count) {
		if (!array_push(&reading->tracks, (struct track){ pid, launch->queue }))
			return pq_fail_memory(reading->request->context);
		snprintf(name, sizeof(name), "OpenCL queue %u", launch->queue);
		trace_name_thread(reading->trace, pid, *tid, name);
	}
	if (launch->finished_ns)
		reading->tracks.items[index].busy_until_ns = launch->finished_ns;
	return 0;
}

static int
take_events(struct reading *reading, const struct pq_record *record,
	    const struct pq_kernel_launch *launch)
{
	const struct trace_arg args[] = {
		{ "items", cell_uint(launch->items) },
		{ "instrumented", cell_bool(launch->is_instrumented != 0) },
		{ "queued_ns", cell_uint(launch->queued_ns) },
		{ "submitted_ns", time_cell(launch, launch->submitted_ns) },
	};
	struct trace_event event = {
		launch->name, "opencl-queued",
		record->pid,  .start_ns = launch->queued_ns,
		.args = args, .arg_count = ARRAY_SIZE(args),
	};

	int ret = take_track(reading, record->pid, launch, &event.tid);
	if (ret)
		return ret;
	trace_instant(reading->trace, &event);
	if (launch->finished_ns) {
		event.category = "opencl";
		event.start_ns = launch->started_ns;
		event.duration_ns = launch->finished_ns - launch->started_ns;
		trace_span(reading->trace, &event);
	}
	return 0;
}

int
launches_trace(const struct view_request *request, struct trace *trace)
{
	struct reading reading = { request, take_events, .trace = trace };
	int ret = view_scan(request, visit, &reading, NULL);

	free(reading.tracks.items);
	return ret;
}
