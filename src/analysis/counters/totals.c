/* --by total and --by context. */
#include "analysis/counters/totals.h"

#include "analysis/batches/processes.h"
#include "analysis/counters/table.h"
#include "perfquery/recording/reader.h"

struct totals {
	struct visitor visitor;
	bool is_of_command;
	struct process_sums command;

	/* For totals_read(). */
	enum totals_grouping grouping;
	int (*take)(void *user, const struct totals_part *part);
	void *user;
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

/* Any context may have run in a gap, so every sum says so. */
static uint32_t
get_flags(const struct reports *reports, const struct reports_sum *sum)
{
	return sum->flags | (pq_reader_get_flags(reports->reader) & ~PQ_RESULT_REPORTS_LOST) |
	       (reports->gap_count ? PQ_RESULT_REPORTS_LOST : 0) |
	       (reports->is_whole_gpu ? PQ_RESULT_SHARED_GPU : 0);
}

static int
give_row(const struct reports *reports, const struct reports_sum *sum, struct pq_result *result,
	 struct view_table *table)
{
	pq_result_set_raw(result, &sum->raw, get_flags(reports, sum));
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

	array_for_each(sum, &reports->sums)
		(*sum)->flags |= (*sum)->context_flags;
	if (reports->reader->runs.walker.reuses_ids)
		pq_log(visitor->request->context, PQ_LOG_WARNING,
		       "this kernel gives a context the lowest free id each time it runs, so a row "
		       "may "
		       "hold many contexts; --by process tells a command's processes apart");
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
	    !request->frames.is_set) {
		totals->is_of_command = true;
		totals->command.is_whole_command = totals->grouping == TOTALS_WHOLE;
		model->parts |= MODEL_TIMELINE;
	}
	return totals->is_of_command ? process_sums_add(&totals->command, model, record) : 0;
}

static bool
uses_batches(const struct totals *totals)
{
	return totals->is_of_command && (totals->grouping == TOTALS_BY_PROCESS ||
					 !totals->visitor.model->reports.is_whole_gpu);
}

static int
give_total(void *state)
{
	static const struct column columns[] = { { "device", .is_detail = true }, { "samples" } };
	struct totals *totals = state;
	struct reports_sum total, *sums[] = { &total };

	if (uses_batches(totals) && totals->command.set)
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

static int
compare_starts(const void *left, const void *right)
{
	const struct reports_sum *a = *(struct reports_sum *const *)left;
	const struct reports_sum *b = *(struct reports_sum *const *)right;

	return ORDER(a->first_ticks, b->first_ticks);
}

static int
give_part(struct totals *totals, uint64_t end_ns)
{
	const struct model *model = totals->visitor.model;
	struct reports *reports = &totals->visitor.model->reports;
	struct total *list =
		calloc(totals->command.list.count + reports->sums.count + 1, sizeof(*list));
	struct totals_part part = { list, 0, end_ns, model->reader };
	struct reports_sum whole;

	if (!list)
		return -ENOMEM;
	if (uses_batches(totals)) {
		if (totals->grouping == TOTALS_WHOLE)
			list[0].flags = pq_reader_get_flags(model->reader) & VIEW_FLAGS_OF_SUMS;
		array_for_each(sum, &totals->command.list)
			list[part.count++] = (struct total){
				sum->process,
				process_sums_get_flags(&totals->command, sum, model) |
					(sum->result ? sum->result->flags : 0),
				sum->result ? &sum->result->raw : NULL,
			};
	} else if (totals->grouping == TOTALS_WHOLE) {
		reports_get_total(reports, &whole);
		list[0] = (struct total){ 0, get_flags(reports, &whole),
					  whole.count ? &whole.raw : NULL };
	} else if (reports->sums.count) {
		qsort(reports->sums.items, reports->sums.count, sizeof(struct reports_sum *),
		      compare_starts);
		array_for_each(sum, &reports->sums)
			list[part.count++] =
				(struct total){ (*sum)->context, get_flags(reports, *sum),
						&(*sum)->raw };
	}
	part.count = totals->grouping == TOTALS_WHOLE ? 1 : part.count;

	int ret = totals->take(totals->user, &part);
	free(list);
	process_sums_release(&totals->command);
	reports_clear_sums(reports);
	return ret;
}

static int
add_live_record(void *state, const struct pq_record *record)
{
	if (record->type == PQ_RECORD_INTERVAL && record->size_bytes >= sizeof(uint64_t))
		return give_part(state, *(const uint64_t *)record->data);
	return add_record(state, record);
}

static int
give_rest(void *state)
{
	return give_part(state, 0);
}

int
totals_read(const struct view_request *request, enum totals_grouping grouping,
	    int (*take)(void *user, const struct totals_part *part), void *user)
{
	const struct view view = {
		.size_bytes = sizeof(struct totals),
		.needs = grouping == TOTALS_BY_CONTEXT ? MODEL_CONTEXT_SUMS : MODEL_REPORT_SUMS,
		.record = add_live_record,
		.end = give_rest,
		.release = release,
	};
	struct loop loop = { request };
	struct totals *totals = loop_add(&loop, (struct visitor){ &view });

	if (totals)
		*totals = (struct totals){ totals->visitor, .grouping = grouping, take, user };

	int ret = loop_finish(&loop);
	loop_release(&loop);
	return ret;
}
