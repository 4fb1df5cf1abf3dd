/* --by total and --by context. */
#include "analysis/batches/processes.h"
#include "analysis/counters/table.h"
#include "perfquery/recording/format.h"

struct totals {
	struct visitor visitor;
	struct process_sums command; /* in use if is_whole_command is set */
};

/* The busiest first, and idle time last. */
static int
compare_sums(const void *left, const void *right)
{
	const struct reports_sum *a = *(struct reports_sum *const *)left;
	const struct reports_sum *b = *(struct reports_sum *const *)right;
	uint64_t a_ticks = a->context < OA_UNKNOWN_CONTEXT ? a->raw.values[OA_RAW_TIME] : 0;
	uint64_t b_ticks = b->context < OA_UNKNOWN_CONTEXT ? b->raw.values[OA_RAW_TIME] : 0;

	if (a_ticks != b_ticks)
		return a_ticks > b_ticks ? -1 : 1;
	return a->context < b->context ? -1 : 1;
}

/* Any context may have run in a gap, so every row says so. */
static int
give_row(const struct reports *reports, const struct reports_sum *sum, struct pq_result *result,
	 struct view_table *table)
{
	uint32_t flags = pq_reader_get_flags(reports->reader) & ~PQ_RESULT_REPORTS_LOST;

	pq_result_set_raw(result, &sum->raw,
			  sum->flags | flags | (reports->gap_count ? PQ_RESULT_REPORTS_LOST : 0));
	table->cells[0] = cell_uint(0);
	table->cells[1] = reports_describe_context(reports, sum->context);
	table->cells[table->fixed_count - 1] = cell_uint(sum->count);
	return view_table_add_row(table, result, NULL, 0);
}

static int
give_rows(const struct visitor *visitor, const struct column *columns, size_t column_count,
	  struct reports_sum *const *sums, size_t count)
{
	const struct reports *reports = &visitor->model->reports;
	struct pq_result *result = NULL;
	struct view_table table;

	int ret = reports_table_begin(&table, visitor, columns, column_count);
	if (!ret && count)
		ret = pq_result_create(reports->set, &result);
	else if (!ret && visitor->request->time_ns.is_set)
		pq_log(visitor->request->context, PQ_LOG_WARNING,
		       "no sample starts in that range of time");
	for (size_t i = 0; !ret && i < count; i++)
		ret = give_row(reports, sums[i], result, &table);
	pq_result_destroy(result);
	return ret ? ret : reports_table_end(visitor);
}

static int
give_contexts(void *state)
{
	static const struct column columns[] = { { "device", .is_detail = true },
						 { "context", .kind = COLUMN_KEY },
						 { "samples" } };
	const struct visitor *visitor = state;
	struct reports *reports = &visitor->model->reports;

	if (reports->sums.count)
		qsort(reports->sums.items, reports->sums.count, sizeof(struct reports_sum *),
		      compare_sums);
	return give_rows(visitor, columns, ARRAY_SIZE(columns), reports->sums.items,
			 reports->sums.count);
}

/* A command's own snapshots count it exactly, even where reports name no context. */
static int
add_record(void *state, const struct pq_record *record)
{
	struct totals *totals = state;
	const struct view_request *request = totals->visitor.request;
	struct model *model = totals->visitor.model;

	if (record->type == PQ_RECORD_FACT && view_is_of_command(model->reader) &&
	    !request->time_ns.is_set && !request->frames.is_set) {
		totals->command.is_whole_command = true;
		model->parts |= MODEL_TIMELINE;
	}
	return totals->command.is_whole_command ? process_sums_add(&totals->command, model, record)
						: 0;
}

static int
give_total(void *state)
{
	static const struct column columns[] = { { "device", .is_detail = true }, { "samples" } };
	struct totals *totals = state;
	struct reports_sum total, *sums[] = { &total };

	if (totals->command.set)
		return process_sums_give(&totals->command, &totals->visitor);
	reports_get_total(&totals->visitor.model->reports, &total);
	return give_rows(&totals->visitor, columns, ARRAY_SIZE(columns), sums, total.count != 0);
}

static void
release(void *state)
{
	process_sums_release(&((struct totals *)state)->command);
}

const struct view view_by_total = {
	"total",
	sizeof(struct totals),
	MODEL_REPORT_SUMS,
	.reads_once = true,
	.record = add_record,
	.end = give_total,
	.release = release,
};

const struct view view_by_context = {
	"context",
	.needs = MODEL_CONTEXT_SUMS,
	.reads_once = true,
	.end = give_contexts,
};
