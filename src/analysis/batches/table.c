/* The checks before a table of batches or of processes, and the notes under it. */
#include "analysis/batches/table.h"

bool
batch_gaps_check_times(struct batch_gaps *gaps, const struct pq_batch_record *batch)
{
	bool is_timed = batch->started_ns && batch->finished_ns;

	gaps->untimed[MIN(batch->gap, PQ_BATCH_GAP_COUNT)] += !is_timed;
	return is_timed;
}

int
batch_table_check(const struct visitor *visitor, bool is_of_batches)
{
	const struct timeline *timeline = &visitor->model->timeline;
	const struct view_request *request = visitor->request;

	int ret = timeline_check_frames(timeline, request->context);
	if (ret || timeline->batches.count || (timeline->has_process_totals && !is_of_batches))
		return ret;
	return pq_fail(request->context, -ENODATA,
		       "%s has no batches; record them with `perfquery-cli record --batches`",
		       request->input->name);
}

int
batch_table_begin(struct view_table *table, const struct visitor *visitor,
		  const struct column *fixed, size_t fixed_count, const struct pq_metric_set *set)
{
	if (!set && visitor->request->counters)
		return pq_fail(visitor->request->context, -ENOENT,
			       "the batches in %s have no counters; record with -s or -e",
			       visitor->request->input->name);
	return view_table_begin(table, visitor, fixed, fixed_count, set);
}

int
batch_table_end(const struct visitor *visitor, const struct batch_gaps *gaps)
{
	int ret = view_note_missing(visitor->sink, "batches that were not counted, or only in part",
				    gaps->uncounted, NULL);

	if (!ret)
		ret = view_note_missing(visitor->sink,
					"periods with a batch that was not timed or counted",
					gaps->periods, "`record --batches` tells which");
	for (size_t gap = 0; !ret && gap < ARRAY_SIZE(gaps->untimed); gap++)
		ret = view_note_missing(visitor->sink, "batches that were not timed",
					gaps->untimed[gap], pq_batch_gap_describe(gap));
	return ret ? ret : view_end(visitor, pq_reader_get_flags(visitor->model->reader));
}
