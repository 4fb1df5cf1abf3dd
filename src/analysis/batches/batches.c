/* `report --by batch`, and the batches of a trace. */
#include "analysis/batches/table.h"

/* A submission is a moment, but an arrow needs a span to start from. */
#define SUBMISSION_NS 1000

static const struct column columns[] = {
	{ "batch", NULL, COLUMN_KEY, false },	    { "process", NULL, COLUMN_PLAIN, false },
	{ "name", NULL, COLUMN_PLAIN, false },	    { "thread", NULL, COLUMN_PLAIN, true },
	{ "context", NULL, COLUMN_PLAIN, false },   { "engine", NULL, COLUMN_PLAIN, false },
	{ "count", NULL, COLUMN_PLAIN, true },	    { "submitted_ns", "ns", COLUMN_PLAIN, true },
	{ "started_ns", "ns", COLUMN_PLAIN, true }, { "finished_ns", "ns", COLUMN_PLAIN, true },
	{ "retired_ns", "ns", COLUMN_PLAIN, true }, { "time_ns", "ns", COLUMN_PLAIN, false },
	{ "queued_ns", "ns", COLUMN_PLAIN, false }, { "gpu_ns", "ns", COLUMN_PLAIN, false },
};

struct lister {
	struct visitor visitor;
	struct view_table table;
	struct batch_gaps gaps;
	size_t seen_count;
};

static struct cell
time_cell(const struct pq_batch_record *batch, bool is_known, uint64_t ns)
{
	return is_known ? cell_uint(ns) : cell_null(pq_batch_gap_describe(batch->gap));
}

static void
fill_cells(const struct timeline *timeline, const struct timeline_batch *batch, const char *engine,
	   struct cell *cells)
{
	const struct pq_batch_record *record = &batch->record;
	uint64_t submitted_ns = record->submitted_ns, started_ns = record->started_ns;
	uint64_t origin_ns = pq_reader_get_start_ns(timeline->reader);
	const struct cell filled[ARRAY_SIZE(columns)] = {
		cell_uint(batch->number),
		cell_uint(record->process),
		timeline_describe_process(timeline, record->process),
		cell_uint(record->thread),
		cell_uint(record->context),
		cell_text(engine),
		cell_uint(1),
		time_cell(record, submitted_ns, submitted_ns),
		time_cell(record, started_ns, started_ns),
		time_cell(record, record->finished_ns, record->finished_ns),
		time_cell(record, record->retired_ns, record->retired_ns),
		time_cell(record, submitted_ns, submitted_ns - MIN(submitted_ns, origin_ns)),
		time_cell(record, submitted_ns && started_ns >= submitted_ns,
			  started_ns - submitted_ns),
		time_cell(record, started_ns && record->finished_ns, batch->gpu_ns),
	};

	memcpy(cells, filled, sizeof(filled));
}

static int
list_batch(struct lister *lister, const struct timeline_batch *batch, struct pq_result *result)
{
	char engine[TIMELINE_ENGINE_NAME_BYTES];
	const char *reason = "only the render engine's batches are counted, and not while another "
			     "process has the OA unit";

	if (!batch->is_shown)
		return 0;
	if (batch->record.gap)
		reason = pq_batch_gap_describe(batch->record.gap);
	else if (batch->record.source != PQ_BATCH_FROM_LAYER)
		reason = "only the command's own batches are counted";
	batch_gaps_check_times(&lister->gaps, &batch->record);
	if ((batch->record.flags | (result ? result->flags : 0)) & PQ_RESULT_INCOMPLETE)
		lister->gaps.uncounted++;
	timeline_name_engine(&batch->record, engine);
	fill_cells(&lister->visitor.model->timeline, batch, engine, lister->table.cells);
	return view_table_add_row(&lister->table, result, reason, batch->record.flags);
}

/* The columns are known at the first batch that has counts; those before it follow then. */
static int
begin_listing(struct lister *lister, const struct pq_metric_set *set, size_t earlier_count)
{
	int ret = batch_table_begin(&lister->table, &lister->visitor, columns, ARRAY_SIZE(columns),
				    set);

	for (size_t i = 0; !ret && i < earlier_count; i++)
		ret = list_batch(lister, &lister->visitor.model->timeline.batches.items[i], NULL);
	return ret;
}

/* A batch's time depends on later ones, and its counters are too large to keep until then. */
static int
list_record(void *state, const struct pq_record *record)
{
	struct lister *lister = state;
	const struct model *model = lister->visitor.model;
	struct pq_result *result;
	uint64_t time_ns;

	/* The file may have grown since it was first read. */
	if (!lister->visitor.pass || !timeline_get_batch(record) ||
	    lister->seen_count == model->timeline.batches.count)
		return 0;

	size_t index = lister->seen_count++;
	int ret = timeline_get_counters(model->reader, record, &time_ns, &result);
	if (!ret && result && !lister->table.sink)
		ret = begin_listing(lister, result->set, index);
	if (!ret && lister->table.sink)
		ret = list_batch(lister, &model->timeline.batches.items[index], result);
	return ret;
}

static int
end_listing(void *state)
{
	struct lister *lister = state;
	int ret = batch_table_check(&lister->visitor, true);

	if (ret || !lister->visitor.pass)
		return ret ? ret : VIEW_AGAIN;
	if (!lister->table.sink)
		ret = begin_listing(lister, NULL, lister->seen_count);
	return ret ? ret : batch_table_end(&lister->visitor, &lister->gaps);
}

const struct view view_by_batch = {
	"batch", sizeof(struct lister), MODEL_TIMELINE, .record = list_record, .end = end_listing,
};

/* @ends has the time until which each engine's track is taken. False if memory ran out. */
static bool
trace_batch(const struct timeline *timeline, const struct timeline_batch *batch,
	    struct id_map *ends, struct trace *trace)
{
	const struct pq_batch_record *record = &batch->record;
	const char *name = timeline_get_process_name(timeline, record->process);
	char engine[TIMELINE_ENGINE_NAME_BYTES];
	struct cell cells[ARRAY_SIZE(columns)];
	struct trace_arg args[ARRAY_SIZE(columns)];

	timeline_name_engine(record, engine);
	fill_cells(timeline, batch, engine, cells);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		args[i] = (struct trace_arg){ columns[i].name, cells[i] };

	const struct trace_event submission = {
		"submit batch",
		"submit",
		record->process,
		record->thread,
		record->submitted_ns,
		SUBMISSION_NS,
		args,
		1,
		record->flags,
	};
	if (record->submitted_ns)
		trace_span(trace, &submission);
	if (!record->started_ns || !record->finished_ns)
		return true;

	uint32_t tid = TRACE_TID_ENGINES + (record->engine_class << 8 | record->engine_instance);
	uint64_t end_ns = id_map_get(ends, tid);
	trace_name_thread(trace, TRACE_GPU_PID, tid, engine);

	/* Viewers drop a span that partly overlaps another. Its arguments keep the true start. */
	uint64_t start_ns = record->started_ns;
	if (start_ns < end_ns && record->finished_ns > end_ns)
		start_ns = end_ns;

	const struct trace_event run = {
		name ? name : "batch",
		"batch",
		TRACE_GPU_PID,
		tid,
		start_ns,
		record->finished_ns - start_ns,
		args,
		ARRAY_SIZE(columns),
		record->flags,
	};
	trace_span(trace, &run);
	if (record->submitted_ns)
		trace_flow(trace, &submission, &run);
	return id_map_set(ends, tid, MAX(end_ns, record->finished_ns));
}

static int
trace_batches(void *state)
{
	const struct visitor *visitor = state;
	const struct timeline *timeline = &visitor->model->timeline;
	struct trace *trace = visitor->trace;
	struct id_map ends = { 0 };
	bool has_memory = true;

	int ret = timeline_check_frames(timeline, visitor->request->context);
	if (ret || !timeline->batches.count)
		return ret;
	trace_name_process(trace, TRACE_GPU_PID, "GPU");
	array_for_each(process, &timeline->processes) {
		if (process->name[0])
			trace_name_process(trace, process->id, process->name);
	}
	array_for_each(batch, &timeline->by_start)
		has_memory &= !(*batch)->is_shown || trace_batch(timeline, *batch, &ends, trace);
	array_for_each(batch, &timeline->batches) {
		if (batch->is_shown && (!batch->record.started_ns || !batch->record.finished_ns))
			trace_batch(timeline, batch, &ends, trace);
	}
	id_map_clear(&ends);
	return has_memory ? 0 : -ENOMEM;
}

const struct view trace_of_batches = { .needs = MODEL_TIMELINE, .end = trace_batches };
