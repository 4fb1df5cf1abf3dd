/* `report --by process`, and for `--by total` the sum of the processes that the layer followed. */
#include "analysis/batches/processes.h"

struct processes {
	struct visitor visitor;
	struct process_sums sums;
};

static struct process_sum *
get_sum(struct process_sums *sums, uint32_t process)
{
	array_for_each(sum, &sums->list) {
		if (sums->is_whole_command || sum->process == process)
			return sum;
	}
	if (!array_push(&sums->list, (struct process_sum){ .process = process }))
		return NULL;
	return &sums->list.items[sums->list.count - 1];
}

static int
add_counters(struct process_sum *sum, const struct pq_result *counters)
{
	int ret = sum->result ? 0 : pq_result_create(counters->set, &sum->result);
	return ret ? ret : pq_result_add(sum->result, counters);
}

/* Of a batch, only the counters: its times depend on the others, and are added at the end. */
int
process_sums_add(struct process_sums *sums, const struct model *model,
		 const struct pq_record *record)
{
	const struct pq_batch_record *batch = timeline_get_batch(record);
	const struct pq_process_totals_record *period = timeline_get_period(record);
	struct pq_result *counters;
	uint64_t time_ns;

	if (!period && (!batch || batch->source != PQ_BATCH_FROM_LAYER))
		return 0;

	int ret = timeline_get_counters(model->reader, record, &time_ns, &counters);
	if (ret)
		return ret;
	if (counters && !sums->set)
		sums->set = counters->set;
	if (!timeline_includes(&model->timeline, time_ns)) {
		sums->is_part = true;
		return 0;
	}

	struct process_sum *sum = get_sum(sums, period ? period->process : batch->process);
	uint32_t flags = (period ? period->flags : batch->flags) | (counters ? counters->flags : 0);
	if (!sum)
		return -ENOMEM;
	if (flags & PQ_RESULT_INCOMPLETE)
		++*(period ? &sums->gaps.periods : &sums->gaps.uncounted);
	if (period) {
		sum->count += period->batch_count;
		sum->gpu_ns += period->gpu_ns;
		sum->has_time |= period->gpu_ns != 0;
		sum->flags |= period->flags;
	}
	sum->needs_all |= period || (counters && (counters->flags & PQ_RESULT_ESTIMATED));
	if (counters)
		counters->flags &= ~PQ_RESULT_ESTIMATED;
	return counters ? add_counters(sum, counters) : 0;
}

static bool
add_times(struct process_sums *sums, const struct timeline_batch *batch)
{
	const struct pq_batch_record *times = &batch->record;

	if (!batch->is_shown || (sums->is_whole_command && times->source != PQ_BATCH_FROM_LAYER))
		return true;

	struct process_sum *sum = get_sum(sums, times->process);
	if (!sum)
		return false;
	sum->count++;
	sum->flags |= times->flags;
	if (batch_gaps_check_times(&sums->gaps, times)) {
		sum->has_time = sum->has_queueing = true;
		sum->gpu_ns += batch->gpu_ns;
		sum->queued_ns += times->started_ns - MIN(times->started_ns, times->submitted_ns);
	} else {
		sum->flags |= PQ_RESULT_INCOMPLETE;
	}
	return true;
}

static int
compare_sums(const void *left, const void *right)
{
	const struct process_sum *a = left, *b = right;

	if (a->gpu_ns != b->gpu_ns)
		return a->gpu_ns > b->gpu_ns ? -1 : 1;
	return ORDER(a->process, b->process);
}

uint32_t
process_sums_get_flags(const struct process_sums *sums, const struct process_sum *sum,
		       const struct model *model)
{
	/* That a batch's start is an estimate does not bear on its counts. */
	return (sum->flags & ~PQ_RESULT_ESTIMATED) |
	       (sums->is_part && sum->needs_all ? PQ_RESULT_ESTIMATED : 0) |
	       (pq_reader_get_flags(model->reader) & VIEW_FLAGS_OF_SUMS);
}

static int
give_row(const struct process_sums *sums, const struct process_sum *sum, const struct model *model,
	 struct view_table *table)
{
	const char *untimed = "none of its batches was timed";
	const struct cell cells[] = {
		cell_uint(0),
		cell_uint(sum->process),
		timeline_describe_process(&model->timeline, sum->process),
		cell_uint(sum->count),
		sum->has_time ? cell_uint(sum->gpu_ns) : cell_null(untimed),
		sum->has_queueing
			? cell_uint(sum->queued_ns)
			: cell_null(sum->has_time ? "it needs `record --batches`" : untimed),
	};

	/* The command's row has no times. */
	uint32_t flags = process_sums_get_flags(sums, sum, model) |
			 (sums->is_whole_command ? 0 : sum->flags);

	memcpy(table->cells, cells, table->fixed_count * sizeof(*cells));
	return view_table_add_row(table, sum->result, "none of its batches was counted", flags);
}

int
process_sums_give(struct process_sums *sums, const struct visitor *visitor)
{
	/* Process ids differ between runs, so `diff` joins on the name. */
	static const struct column columns[] = {
		{ "device", NULL, COLUMN_KEY, true },	 { "process", NULL, COLUMN_PLAIN, false },
		{ "name", NULL, COLUMN_KEY, false },	 { "count", NULL, COLUMN_PLAIN, false },
		{ "gpu_ns", "ns", COLUMN_PLAIN, false }, { "queued_ns", "ns", COLUMN_PLAIN, false },
	};
	struct view_table table;

	array_for_each(batch, &visitor->model->timeline.batches) {
		if (!add_times(sums, batch))
			return -ENOMEM;
	}
	if (sums->list.count)
		qsort(sums->list.items, sums->list.count, sizeof(struct process_sum), compare_sums);
	else if (sums->is_part)
		pq_log(visitor->request->context, PQ_LOG_WARNING,
		       "no batch was submitted in that range");

	int ret = batch_table_begin(&table, visitor, columns,
				    sums->is_whole_command ? 1 : ARRAY_SIZE(columns), sums->set);
	for (size_t i = 0; !ret && i < sums->list.count; i++)
		ret = give_row(sums, &sums->list.items[i], visitor->model, &table);
	return ret ? ret : batch_table_end(visitor, &sums->gaps);
}

void
process_sums_release(struct process_sums *sums)
{
	array_for_each(sum, &sums->list)
		pq_result_destroy(sum->result);
	free(sums->list.items);
	memset(&sums->list, 0, sizeof(sums->list));
}

/* Only the first pass tells when the frames of --frames were. */
static bool
waits_for_frames(const struct visitor *visitor)
{
	return visitor->request->frames.is_set && !visitor->pass;
}

static int
add_record(void *state, const struct pq_record *record)
{
	struct processes *view = state;

	return waits_for_frames(&view->visitor)
		       ? 0
		       : process_sums_add(&view->sums, view->visitor.model, record);
}

static int
end(void *state)
{
	struct processes *view = state;
	int ret = batch_table_check(&view->visitor, false);

	if (ret || waits_for_frames(&view->visitor))
		return ret ? ret : VIEW_AGAIN;
	return process_sums_give(&view->sums, &view->visitor);
}

static void
release(void *state)
{
	process_sums_release(&((struct processes *)state)->sums);
}

const struct view view_by_process = {
	"process",  sizeof(struct processes), MODEL_TIMELINE, .record = add_record,
	.end = end, .release = release,
};
