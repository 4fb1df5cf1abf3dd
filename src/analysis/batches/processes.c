/* `report --by process`, and for `--by total` the sum of the processes that the layer followed. */
#include "analysis/batches/views.h"

struct sum {
	uint32_t process;
	uint32_t flags;
	uint64_t count, gpu_ns, queued_ns;
	bool has_time, has_queueing;
	struct pq_result *result;
};

struct summer {
	const struct view_request *request;
	bool is_whole_command;
	struct timeline timeline;
	struct sheet sheet;
	size_t seen_count;
	ARRAY_OF(struct sum) sums;
};

static struct sum *
get_sum(struct summer *summer, uint32_t process)
{
	array_for_each(sum, &summer->sums) {
		if (summer->is_whole_command || sum->process == process)
			return sum;
	}
	if (!array_push(&summer->sums, (struct sum){ .process = process }))
		return NULL;
	return &summer->sums.items[summer->sums.count - 1];
}

static int
add_totals(struct summer *summer, struct sum *sum, struct pq_reader *reader,
	   const struct pq_record *record, size_t head_bytes)
{
	struct pq_result *totals;

	int ret = sheet_get_totals(reader, record, head_bytes, &totals);
	if (ret || !totals)
		return ret;
	if (!summer->sheet.set)
		summer->sheet.set = totals->set;
	/* What was divided between neighbouring batches is exact again in their sum. */
	if (!summer->timeline.range_ns.is_set)
		totals->flags &= ~PQ_RESULT_ESTIMATED;
	if (!sum->result)
		ret = pq_result_create(totals->set, &sum->result);
	return ret ? ret : pq_result_add(sum->result, totals);
}

static int
add_batch(struct summer *summer, struct pq_reader *reader, const struct pq_record *record)
{
	const struct timeline_batch *batch = &summer->timeline.batches.items[summer->seen_count++];
	const struct pq_batch_record *times = &batch->record;

	if (!batch->is_shown || (summer->is_whole_command && times->source != PQ_BATCH_FROM_LAYER))
		return 0;

	struct sum *sum = get_sum(summer, times->process);
	if (!sum)
		return pq_fail_memory(summer->request->context);
	sum->count++;
	sum->flags |= times->flags;
	if (times->started_ns && times->finished_ns) {
		sum->has_time = sum->has_queueing = true;
		sum->gpu_ns += batch->gpu_ns;
		sum->queued_ns += times->started_ns - MIN(times->started_ns, times->submitted_ns);
	} else {
		sum->flags |= PQ_RESULT_INCOMPLETE;
	}
	return add_totals(summer, sum, reader, record, sizeof(*times));
}

static int
add_period(struct summer *summer, struct pq_reader *reader, const struct pq_record *record)
{
	const struct pq_process_totals_record *period = record->data;

	if (record->size_bytes < sizeof(*period) ||
	    !view_range_includes(&summer->timeline.range_ns, period->time_ns))
		return 0;

	struct sum *sum = get_sum(summer, period->process);
	if (!sum)
		return pq_fail_memory(summer->request->context);
	sum->count += period->batch_count;
	sum->gpu_ns += period->gpu_ns;
	sum->has_time |= period->gpu_ns != 0;
	/* A range takes each period whole, or not at all. */
	sum->flags |= period->flags | (summer->timeline.range_ns.is_set ? PQ_RESULT_ESTIMATED : 0);
	return add_totals(summer, sum, reader, record, sizeof(*period));
}

static int
visit(void *user, struct pq_reader *reader, const struct pq_record *record)
{
	struct summer *summer = user;

	if (timeline_get_batch(record) && summer->seen_count < summer->timeline.batches.count)
		return add_batch(summer, reader, record);
	return record->type == PQ_RECORD_PROCESS_TOTALS ? add_period(summer, reader, record) : 0;
}

static int
compare_sums(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;

	if (a->gpu_ns != b->gpu_ns)
		return a->gpu_ns > b->gpu_ns ? -1 : 1;
	return (a->process > b->process) - (a->process < b->process);
}

static int
list_sum(struct summer *summer, const struct sum *sum, struct row_sink *sink)
{
	const char *untimed = "none of its batches was timed";
	const struct cell cells[] = {
		cell_uint(0),
		cell_uint(sum->process),
		timeline_describe_process(&summer->timeline, sum->process),
		cell_uint(sum->count),
		sum->has_time ? cell_uint(sum->gpu_ns) : cell_null(untimed),
		sum->has_queueing
			? cell_uint(sum->queued_ns)
			: cell_null(sum->has_time ? "it needs `record --batches`" : untimed),
	};

	/* The command's row has no times, and so no estimates of them. */
	uint32_t flags = sum->flags & ~(summer->is_whole_command ? PQ_RESULT_ESTIMATED : 0);

	flags |= summer->timeline.flags & VIEW_FLAGS_OF_SUMS;
	memcpy(summer->sheet.cells, cells, summer->sheet.fixed_count * sizeof(*cells));
	return sheet_add_row(&summer->sheet, sum->result, "none of its batches was counted", flags,
			     sink);
}

static int
list_sums(struct summer *summer, struct row_sink *sink)
{
	/* Process ids differ between runs, so `diff` joins on the name. */
	static const struct column columns[] = {
		{ "device", NULL, COLUMN_KEY, true },	 { "process", NULL, COLUMN_PLAIN, false },
		{ "name", NULL, COLUMN_KEY, false },	 { "count", NULL, COLUMN_PLAIN, false },
		{ "gpu_ns", "ns", COLUMN_PLAIN, false }, { "queued_ns", "ns", COLUMN_PLAIN, false },
	};

	if (summer->sums.count)
		qsort(summer->sums.items, summer->sums.count, sizeof(struct sum), compare_sums);

	int ret = sheet_begin(&summer->sheet, summer->request, &summer->timeline, columns,
			      summer->is_whole_command ? 1 : ARRAY_SIZE(columns), sink);
	for (size_t i = 0; !ret && i < summer->sums.count; i++)
		ret = list_sum(summer, &summer->sums.items[i], sink);
	return ret ? ret : sink->end(sink, summer->timeline.flags);
}

static int
run(const struct view_request *request, bool is_whole_command, struct row_sink *sink)
{
	struct summer *summer = calloc(1, sizeof(*summer));
	struct pq_reader *reader = NULL;

	if (!summer)
		return pq_fail_memory(request->context);
	summer->request = request;
	summer->is_whole_command = is_whole_command;

	int ret = timeline_load(request, &summer->timeline);
	if (!ret && !summer->timeline.batches.count && !summer->timeline.has_process_totals)
		ret = is_whole_command ? -ENODATA : sheet_fail_no_batches(request);
	if (!ret)
		ret = view_scan(request, visit, summer, &reader);
	if (!ret && is_whole_command && !summer->sheet.set)
		ret = -ENODATA;
	if (!ret)
		ret = list_sums(summer, sink);
	array_for_each(sum, &summer->sums)
		pq_result_destroy(sum->result);
	pq_reader_close(reader);
	timeline_release(&summer->timeline);
	free(summer->sums.items);
	free(summer);
	return ret;
}

int
view_by_process(const struct view_request *request, struct row_sink *sink)
{
	return run(request, false, sink);
}

int
view_by_command(const struct view_request *request, struct row_sink *sink)
{
	return run(request, true, sink);
}
