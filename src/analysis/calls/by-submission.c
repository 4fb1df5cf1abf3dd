/* A Vulkan program's calls of vkQueueSubmit, for report --by submission and as trace events. */
#include <inttypes.h>

#include "analysis/calls/table.h"
#include "perfquery/recording/vulkan-records.h"

enum {
	SUBMISSION,
	FRAME,
	FAMILY,
	QUEUE,
	BUFFERS,
	DRAWS,
	DISPATCHES,
	START,
	QUEUED,
	GPU,
	GPU_START,
	PROCESS,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[SUBMISSION] = { "submission", NULL, COLUMN_KEY },
	[FRAME] = { "frame" },
	[FAMILY] = { "queue_family" },
	[QUEUE] = { "queue" },
	[BUFFERS] = { "command_buffers" },
	[DRAWS] = { "draws" },
	[DISPATCHES] = { "dispatches" },
	[START] = DETAIL_COLUMN("start_ns", "ns"),
	[QUEUED] = { "queued_ns", "ns" },
	[GPU] = { "gpu_ns", "ns" },
	[GPU_START] = DETAIL_COLUMN("gpu_start_ns", "ns"),
	[PROCESS] = DETAIL_COLUMN("process", NULL),
};

struct submission {
	struct pq_submission_record record;
	uint64_t number;
};

struct view_state {
	struct call_table table;
	ARRAY_OF(struct submission) all;
};

static int
add_record(void *state, const struct pq_record *record)
{
	struct view_state *view = state;
	const struct pq_submission_record *submission = record->data;

	if (record->type != PQ_RECORD_SUBMISSION)
		return 0;
	if (record->size_bytes < sizeof(*submission) || submission->gap >= PQ_GAP_COUNT)
		return -EBADMSG;
	return array_push(&view->all, (struct submission){ *submission }) ? 0 : -ENOMEM;
}

static int
compare_times(const void *left, const void *right)
{
	return ORDER(((const struct submission *)left)->record.submitted_ns,
		     ((const struct submission *)right)->record.submitted_ns);
}

static int
compare_costs(const void *left, const void *right)
{
	uint64_t a = call_known_or_zero(((const struct submission *)left)->record.gpu_ns);
	uint64_t b = call_known_or_zero(((const struct submission *)right)->record.gpu_ns);

	return a != b ? ORDER(b, a) : compare_times(left, right);
}

static int
give_row(struct call_table *table, const struct submission *submission)
{
	const struct pq_submission_record *record = &submission->record;
	const char *reason = record->gap || record->gpu_ns == PQ_CALL_UNKNOWN
				     ? call_gap_get_reason(record->gap)
				     : "the driver cannot relate its clock to the CPU's";
	struct cell *cells = table->cells;

	cells[SUBMISSION] = cell_uint(submission->number);
	cells[FRAME] = cell_uint(record->frame);
	cells[FAMILY] = cell_uint(record->queue_family);
	cells[QUEUE] = cell_uint(record->queue_index);
	cells[BUFFERS] = cell_uint(record->buffer_count);
	cells[DRAWS] = cell_uint(record->draw_count);
	cells[DISPATCHES] = cell_uint(record->dispatch_count);
	cells[START] = cell_of_time(table, record->submitted_ns);
	cells[QUEUED] = record->gpu_start_ns == PQ_CALL_UNKNOWN
				? cell_null(reason)
				: cell_uint(record->gpu_start_ns -
					    MIN(record->gpu_start_ns, record->submitted_ns));
	cells[GPU] = cell_or_null(record->gpu_ns, reason);
	cells[GPU_START] = record->gpu_start_ns == PQ_CALL_UNKNOWN
				   ? cell_null(reason)
				   : cell_of_time(table, record->gpu_start_ns);
	cells[PROCESS] = cell_uint(record->process);
	return call_table_add_row(table, &(struct counts){ 0 }, 0);
}

/* Numbers them all, and keeps those in the range. */
static size_t
select_rows(struct view_state *view)
{
	const struct visitor *visitor = &view->table.visitor;
	size_t count = 0;

	qsort(view->all.items, view->all.count, sizeof(*view->all.items), compare_times);
	array_for_each(each, &view->all) {
		each->number = (uint64_t)(each - view->all.items);
		if (view_includes(visitor->request, visitor->model->reader, each->record.frame,
				  each->record.submitted_ns))
			view->all.items[count++] = *each;
	}
	return count;
}

static int
give_rows(void *state)
{
	struct view_state *view = state;
	const struct view_request *request = view->table.visitor.request;

	if (!view->all.count)
		return pq_fail(
			request->context, -ENODATA,
			"%s has no submissions; record a Vulkan program with --calls, or see "
			"--by batch",
			request->input->name);

	size_t selected = select_rows(view);
	size_t count = call_table_sort(&view->table, view->all.items, selected,
				       sizeof(*view->all.items), compare_costs, compare_times);
	int status = call_table_begin(&view->table, columns, COLUMN_COUNT);
	for (size_t i = 0; !status && i < count; i++)
		status = give_row(&view->table, &view->all.items[i]);
	return status ? status : call_table_end(&view->table, selected);
}

/* @ends has the time until which each queue's track is taken. False if memory ran out. */
static bool
trace_submission(struct trace *trace, const struct submission *submission, struct id_map *ends)
{
	const struct pq_submission_record *record = &submission->record;
	const struct trace_arg args[] = {
		{ "submission", cell_uint(submission->number) },
		{ "frame", cell_uint(record->frame) },
		{ "process", cell_uint(record->process) },
		{ "command_buffers", cell_uint(record->buffer_count) },
		{ "draws", cell_uint(record->draw_count) },
		{ "dispatches", cell_uint(record->dispatch_count) },
		{ "submitted_ns", cell_uint(record->submitted_ns) },
		{ "started_ns", cell_uint(record->gpu_start_ns) },
	};
	uint32_t tid = TRACE_TID_VULKAN +
		       ((record->queue_family & 0x7f) << 8 | (record->queue_index & 0xff));
	uint64_t key = (uint64_t)record->process << 32 | tid, taken_ns = id_map_get(ends, key);
	uint64_t end_ns = record->gpu_start_ns + record->gpu_ns;
	char name[64];

	snprintf(name, sizeof(name), "Queue %" PRIu32 " of family %" PRIu32, record->queue_index,
		 record->queue_family);
	trace_name_thread(trace, record->process, tid, name);

	/* Viewers drop a span that partly overlaps another. Its arguments keep the true start. */
	uint64_t start_ns = MAX(record->gpu_start_ns, end_ns > taken_ns ? taken_ns : 0);
	trace_span(trace,
		   &(struct trace_event){ "submission", "submission", record->process, tid,
					  start_ns, end_ns - start_ns, args, ARRAY_SIZE(args) });
	return id_map_set(ends, key, MAX(taken_ns, end_ns));
}

static int
give_events(void *state)
{
	struct view_state *view = state;
	size_t count = view->all.count ? select_rows(view) : 0;
	struct id_map ends = { 0 };
	bool has_memory = true;

	for (size_t i = 0; has_memory && i < count; i++) {
		const struct submission *each = &view->all.items[i];

		if (each->record.gpu_start_ns != PQ_CALL_UNKNOWN &&
		    each->record.gpu_ns != PQ_CALL_UNKNOWN)
			has_memory = trace_submission(view->table.visitor.trace, each, &ends);
	}
	id_map_clear(&ends);
	return has_memory ? 0 : -ENOMEM;
}

static int
begin(void *state)
{
	((struct view_state *)state)->table.profiler_ns = PQ_CALL_UNKNOWN; /* it reads no calls */
	return call_table_init(state, 0);
}

static int
add_profiler_time(void *state, const struct gl_call *call)
{
	((struct call_table *)state)->profiler_ns += call->profiler_ns;
	return 0;
}

static void
release(void *state)
{
	free(((struct view_state *)state)->all.items);
	call_table_release(state);
}

const struct view view_by_submission = {
	.name = "submission",
	.size_bytes = sizeof(struct view_state),
	.reads_once = true,
	.begin = begin,
	.record = add_record,
	.call = add_profiler_time,
	.end = give_rows,
	.release = release,
};

const struct view trace_of_submissions = {
	.size_bytes = sizeof(struct view_state),
	.record = add_record,
	.end = give_events,
	.release = release,
};
