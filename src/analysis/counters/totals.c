/* --by total and --by context. */
#include "analysis/batches/views.h"
#include "analysis/counters/scan.h"

/* No GPU has more ids in use, so a file that does is damaged. */
#define MAX_CONTEXTS 65536

struct total {
	uint32_t context;
	uint32_t flags;
	uint64_t count;
	struct oa_raw raw;
};

struct totals {
	struct scan *scan;
	bool is_by_context;
	ARRAY_OF(struct total *) rows; /* by context */
};

static int
find_row(struct totals *totals, uint32_t context, struct total **out)
{
	struct pq_context *log = totals->scan->request->context;
	size_t low = 0, high = totals->rows.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		*out = totals->rows.items[middle];
		if ((*out)->context == context)
			return 0;
		if ((*out)->context < context)
			low = middle + 1;
		else
			high = middle;
	}
	if (totals->rows.count == MAX_CONTEXTS)
		return pq_fail(log, -EINVAL, "%s names more than %d contexts",
			       totals->scan->request->input->name, MAX_CONTEXTS);
	*out = array_reserve(&totals->rows, 1) ? calloc(1, sizeof(**out)) : NULL;
	if (!*out)
		return pq_fail_memory(log);
	(*out)->context = context;
	pq_reader_clear_raw(totals->scan->reader, &(*out)->raw);
	memmove(totals->rows.items + low + 1, totals->rows.items + low,
		(totals->rows.count++ - low) * sizeof(struct total *));
	totals->rows.items[low] = *out;
	return 0;
}

static int
sum(struct totals *totals)
{
	struct total *row;
	struct pq_run run;
	int ret;

	while (!(ret = scan_next(totals->scan, SIZE_MAX, &run))) {
		/* A gap in which counters may have wrapped is left out whole, so ratios stay true.
		 */
		if (run.is_long && (run.flags & PQ_RESULT_REPORTS_LOST))
			continue;
		ret = find_row(totals, totals->is_by_context ? run.context : 0, &row);
		if (ret)
			return ret;
		pq_reader_add_run(totals->scan->reader, &run, &row->raw);
		row->flags |= run.flags;
		row->count += run.block.count;
	}
	return ret == -ENODATA ? 0 : ret;
}

/* The busiest first, and idle time last. */
static int
compare_rows(const void *left, const void *right)
{
	const struct total *a = *(struct total *const *)left, *b = *(struct total *const *)right;
	uint64_t a_ticks = a->context < OA_UNKNOWN_CONTEXT ? a->raw.values[OA_RAW_TIME] : 0;
	uint64_t b_ticks = b->context < OA_UNKNOWN_CONTEXT ? b->raw.values[OA_RAW_TIME] : 0;

	if (a_ticks != b_ticks)
		return a_ticks > b_ticks ? -1 : 1;
	return a->context < b->context ? -1 : 1;
}

/* Any context may have run in a gap, so every row says so. */
static int
give_row(struct totals *totals, const struct total *total, struct pq_result *result,
	 struct row_sink *sink)
{
	struct scan *scan = totals->scan;
	uint32_t flags = pq_reader_get_flags(scan->reader) & ~PQ_RESULT_REPORTS_LOST;
	struct cell *cell = scan->cells;

	pq_result_set_raw(result, &total->raw,
			  total->flags | flags | (scan->gap_count ? PQ_RESULT_REPORTS_LOST : 0));
	*cell++ = cell_uint(0);
	if (totals->is_by_context)
		*cell++ = scan_describe_context(scan, total->context);
	*cell++ = cell_uint(total->count);
	for (size_t i = 0; i < scan->counter_count; i++)
		*cell++ = cell_of_counter(result, scan->indexes[i]);
	return sink->row(sink, &(struct row){ scan->cells, pq_result_get_flags(result) });
}

static int
give(struct totals *totals, struct row_sink *sink)
{
	static const struct column device = { "device", .is_detail = true },
				   samples = { "samples" };
	const struct column in_total[] = { device, samples };
	const struct column by_context[] = { device, { "context", .kind = COLUMN_KEY }, samples };
	struct scan *scan = totals->scan;
	struct pq_result *result = NULL;

	int ret = totals->is_by_context
			  ? scan_begin_table(scan, sink, by_context, ARRAY_SIZE(by_context))
			  : scan_begin_table(scan, sink, in_total, ARRAY_SIZE(in_total));
	if (!ret && totals->rows.count) {
		qsort(totals->rows.items, totals->rows.count, sizeof(struct total *), compare_rows);
		ret = pq_result_create(scan->set, &result);
	} else if (scan->request->time_ns.is_set) {
		pq_log(scan->request->context, PQ_LOG_WARNING,
		       "no sample starts in that range of time");
	}
	for (size_t i = 0; !ret && i < totals->rows.count; i++)
		ret = give_row(totals, totals->rows.items[i], result, sink);
	pq_result_destroy(result);
	return ret ? ret : scan_end_table(scan, sink);
}

static int
run(const struct view_request *request, struct row_sink *sink, bool is_by_context)
{
	struct totals totals = { .is_by_context = is_by_context };

	int ret = scan_open(request, &totals.scan);
	if (ret)
		return scan_explain(request, ret);
	ret = sum(&totals);
	if (!ret)
		ret = give(&totals, sink);
	array_for_each(row, &totals.rows)
		free(*row);
	free(totals.rows.items);
	scan_close(totals.scan);
	return ret;
}

/* A command's own snapshots count it exactly, even where reports name no context. */
int
counters_by_total(const struct view_request *request, struct row_sink *sink)
{
	struct pq_reader *header;

	int ret = view_read_header(request, &header);
	if (ret)
		return ret;

	bool is_whole_command = counters_are_of_command(header) && !request->time_ns.is_set &&
				!request->frames.is_set;
	pq_reader_close(header);
	ret = is_whole_command ? view_by_command(request, sink) : -ENODATA;
	return ret == -ENODATA ? run(request, sink, false) : ret;
}

int
counters_by_context(const struct view_request *request, struct row_sink *sink)
{
	return run(request, sink, true);
}
