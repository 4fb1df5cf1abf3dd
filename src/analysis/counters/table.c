/* The checks before a table of OA reports, and the notes under it. */
#include "analysis/counters/table.h"

int
reports_table_begin(struct view_table *table, const struct visitor *visitor,
		    const struct column *fixed, size_t fixed_count)
{
	const struct view_request *request = visitor->request;
	const struct pq_metric_set *set = visitor->model->reports.set;

	if (!set && !(pq_reader_get_flags(visitor->model->reader) & PQ_RESULT_TRUNCATED))
		return pq_fail(request->context, -ENODATA,
			       "%s has no OA reports; choose another --by, or record with -s or -a "
			       "and the privilege for them",
			       request->input->name);
	if (set && request->frames.is_set)
		return pq_fail(request->context, -EINVAL,
			       "OA reports belong to no frame; choose them with --time, or use "
			       "--by frame");
	return view_table_begin(table, visitor, fixed, fixed_count, set);
}

int
reports_table_end(const struct visitor *visitor)
{
	const struct reports *reports = &visitor->model->reports;
	uint32_t flags = pq_reader_get_flags(reports->reader) & ~PQ_RESULT_REPORTS_LOST;
	struct row_sink *sink = visitor->sink;

	if (!reports->set)
		return view_end(visitor, flags);

	uint64_t hz = reports->set->catalog->sources.gpu.timestamp_hz;
	int ret = sink->note(sink, "set", cell_text(reports->set->info.name));
	if (!ret && reports->gap_count) {
		flags |= PQ_RESULT_REPORTS_LOST;
		ret = sink->note(sink, "gaps", cell_uint(reports->gap_count));
	}
	if (!ret && reports->gap_count)
		ret = sink->note(sink, "gap_ns",
				 cell_uint(scale_u64(reports->gap_ticks, NS_PER_S, hz)));
	return ret ? ret : view_end(visitor, flags);
}
