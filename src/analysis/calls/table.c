/* The options, counter columns and notes of the tables of calls. */
#include "analysis/calls/table.h"

#include <inttypes.h>
#include <math.h>

#include "util/name-list.h"
#include "util/nearest.h"

/* Tables show no more of a set than this, unless -e names the counters. */
#define TABLE_COUNTERS 5

int
call_table_init(struct call_table *table, size_t default_limit)
{
	const struct view_request *request = table->visitor.request;
	const char *sort = request->sort, *limit = request->limit;
	char *end;

	table->sets = &table->own_sets;
	table->limit = default_limit;
	table->sorts_by_time = sort && strcmp(sort, "time") == 0;
	if (sort && !table->sorts_by_time && strcmp(sort, "cost") != 0)
		return pq_fail(request->context, -EINVAL, "--sort takes cost or time, not \"%s\"",
			       sort);
	if (limit) {
		table->limit = strtoul(limit, &end, 10);
		if (*limit < '0' || *limit > '9' || *end)
			return pq_fail(request->context, -EINVAL,
				       "--limit takes a number, not \"%s\"", limit);
	}
	if (!table->limit || table->limit > SIZE_MAX / 2)
		table->limit = SIZE_MAX / 2;
	return 0;
}

int
calls_check(const struct visitor *visitor, bool needs_calls)
{
	if (visitor->model->has_calls || (!needs_calls && visitor->model->has_frames_or_scopes))
		return 0;
	return pq_fail(visitor->request->context, -ENODATA,
		       "%s has no GL or Vulkan calls; record them with: perfquery-cli record "
		       "--calls -o FILE "
		       "-- COMMAND",
		       visitor->request->input->name);
}

size_t
call_table_sort(const struct call_table *table, void *rows, size_t count, size_t size_bytes,
		int (*by_cost)(const void *, const void *),
		int (*by_time)(const void *, const void *))
{
	if (count)
		qsort(rows, count, size_bytes, by_cost);
	count = MIN(count, table->limit);
	if (count && table->sorts_by_time)
		qsort(rows, count, size_bytes, by_time);
	return count;
}

static const struct pq_metric_set *
get_set(const struct call_table *table, size_t index)
{
	return table->sets->results[index]->set;
}

/* A counter that several sets have is taken from the first. */
static int
add_counter(struct call_table *table, struct counter_place place, const char *names, bool is_detail)
{
	struct column column = column_of_counter(get_set(table, place.set), place.index, names);

	array_for_each(other, &table->columns) {
		if (strcmp(other->name, column.name) == 0)
			return 0;
	}
	column.is_detail = is_detail;
	return array_push(&table->columns, column) && array_push(&table->counters, place) ? 0
											  : -ENOMEM;
}

static int
add_named_counter(struct call_table *table, const char *name, const char *names, bool must_exist)
{
	struct nearest nearest = { .wanted = name };
	struct counter_place place;

	for (place.set = 0; place.set < table->sets->count; place.set++) {
		const struct pq_metric_set *set = get_set(table, place.set);

		if (pq_metric_set_find_counter(set, name, &place.index) == 0)
			return add_counter(table, place, names, false);
		for (size_t i = 0; i < set->info.counter_count; i++)
			pq_nearest_offer(&nearest, pq_metric_set_get_counter(set, i)->name);
	}
	array_for_each(value, &table->sets->value_names.list) {
		if (strcmp(value->name, name) == 0)
			return 0;
		pq_nearest_offer(&nearest, value->name);
	}
	if (!must_exist)
		return 0;
	return pq_fail(table->visitor.request->context, -ENOENT,
		       "these calls have no counter \"%s\"%s", name, pq_nearest_format(&nearest));
}

/* Those that report's -e names, else those that record's did, else all. */
static int
add_counters(struct call_table *table)
{
	const char *asked = table->visitor.request->counters;
	const char *names =
		asked ? asked
		      : pq_reader_get_fact(table->visitor.model->reader, PQ_FACT_DRAW_COUNTERS);
	int status = 0;

	for (size_t set = 0; !names && set < table->sets->count; set++) {
		for (size_t i = 0; !status && i < get_set(table, set)->info.counter_count; i++)
			status = add_counter(table, (struct counter_place){ set, i }, NULL,
					     table->counters.count >= TABLE_COUNTERS);
	}

	const char *rest = names;
	for (char name[NAME_LIST_NAME_BYTES]; !status && name_list_next(&rest, name);)
		status = add_named_counter(table, name, names, asked);
	return status;
}

static bool
is_named(const char *names, const char *wanted)
{
	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&names, name);) {
		if (strcmp(name, wanted) == 0)
			return true;
	}
	return false;
}

/* Tables show those that -e names, else the first few. */
static bool
add_values(struct call_table *table)
{
	const char *asked = table->visitor.request->counters;

	table->first_value = table->columns.count;
	array_for_each(value, &table->sets->value_names.list) {
		bool is_detail =
			asked ? !is_named(asked, value->name)
			      : table->columns.count - table->first_value >= TABLE_COUNTERS;

		if (!array_push(&table->columns,
				(struct column){ value->key, *value->unit ? value->unit : NULL,
						 COLUMN_PLAIN, is_detail }))
			return false;
	}
	return true;
}

int
call_table_begin(struct call_table *table, const struct column *columns, size_t count)
{
	if (!array_reserve(&table->columns, count))
		return -ENOMEM;
	memcpy(table->columns.items, columns, count * sizeof(*columns));
	table->columns.count = count;

	int status = add_values(table) ? add_counters(table) : -ENOMEM;
	if (status)
		return status;
	table->cells = calloc(table->columns.count, sizeof(*table->cells));
	if (!table->cells)
		return -ENOMEM;
	table->table =
		(struct table){ table->columns.items, table->columns.count, &table->device,
				view_get_device(table->visitor.model->reader, &table->device) };
	return table->visitor.sink->begin(table->visitor.sink, &table->table);
}

static bool
is_sampled(const struct call_table *table)
{
	return call_log_get_info(table->visitor.model->log)->thread_flags & PQ_THREAD_LIGHT;
}

uint32_t
call_table_flag(struct call_table *table, enum call_lack lack, bool holds)
{
	table->lacks |= (uint32_t)holds << lack;
	return holds ? PQ_RESULT_INCOMPLETE : 0;
}

uint32_t
call_table_flag_estimate(struct call_table *table, uint64_t gpu_ns, uint64_t doubt_ns,
			 uint32_t doubts)
{
	if (!call_is_sum_estimated(gpu_ns, doubt_ns))
		return 0;
	table->doubts |= doubts;
	return PQ_RESULT_ESTIMATED;
}

/* Sets have counters in common, which share a column. Returns NULL if no result has this one. */
static struct pq_result *
find_result(const struct call_table *table, struct pq_result *const *results,
	    struct counter_place *place)
{
	const char *name = get_set(table, place->set)->counters[place->index].name;

	if (results[place->set])
		return results[place->set];
	for (size_t i = 0; i < table->sets->count; i++) {
		if (results[i] && !pq_metric_set_find_counter(results[i]->set, name, &place->index))
			return results[i];
	}
	return NULL;
}

/* Returns the flags of the counters. */
static uint32_t
fill_counters(struct call_table *table, const struct counts *counts)
{
	struct cell *cell = table->cells + table->columns.count - table->counters.count;
	const struct counts_sets *sets = table->sets;
	struct pq_result *results[COUNTS_MAX_SETS];
	uint32_t flags = sets->pass_count > 1 ? PQ_RESULT_MULTI_PASS : 0;
	bool has_values = false;

	for (size_t i = 0; i < sets->count; i++)
		results[i] =
			counts_evaluate(counts_find(counts, get_set(table, i)), sets->results[i]);
	array_for_each(column, &table->counters) {
		struct counter_place place = *column;
		struct pq_result *result = find_result(table, results, &place);

		*cell++ =
			result ? cell_of_counter(result, place.index)
			       : cell_null(is_sampled(table) ? "no query of its set was made here"
							     : "its query failed, or was not read");
		flags |= result ? pq_result_get_flags(result) : 0;
		has_values |= result != NULL;
	}
	if (!has_values)
		return 0;

	bool lacks = counts->has_failed_call || (flags & PQ_RESULT_INCOMPLETE) ||
		     (counts->least_passes && counts->least_passes < sets->pass_count);
	enum call_lack lack = is_sampled(table) ? LACK_DETAIL : LACK_COUNTERS;

	table->lacking[lack] += lacks;
	table->has_counters = true;
	return flags | call_table_flag(table, lack, lacks);
}

/* Returns their flags. */
static uint32_t
fill_values(struct call_table *table, const struct value_sum *sums)
{
	uint32_t flags = 0;

	for (const struct value_sum *sum = sums; sum; sum = sum->next) {
		double value = value_sum_get(sum);

		table->cells[table->first_value + sum->name] =
			!isfinite(value) ? cell_null("the telemetry had no value for it")
			: value >= 0 && value < 0x1p63 && value == floor(value)
				? cell_uint((uint64_t)value)
				: cell_real(value);
		flags |= value_sum_get_flags(sum, &table->sets->value_names);
	}
	if (flags & PQ_RESULT_INCOMPLETE) {
		table->lacking[LACK_COUNTERS]++;
		call_table_flag(table, LACK_COUNTERS, true);
	}
	return flags;
}

int
call_table_add_row(struct call_table *table, const struct counts *counts, uint32_t flags)
{
	if (counts->sums || counts->has_failed_call)
		flags |= fill_counters(table, counts);
	if (counts->values)
		flags |= fill_values(table, counts->values);
	flags |= call_log_get_info(table->visitor.model->log)->result_flags;

	int status =
		table->visitor.sink->row(table->visitor.sink, &(struct row){ table->cells, flags });
	memset(table->cells, 0, table->columns.count * sizeof(*table->cells));
	return status;
}

/* Notes how many calls have no GPU time, and the reason for each bit of @gaps. */
static int
note_untimed(struct row_sink *sink, uint64_t count, uint32_t gaps)
{
	char reasons[PQ_GAP_COUNT * 80] = "";

	for (size_t used = 0; gaps; gaps &= gaps - 1, used = strlen(reasons))
		snprintf(reasons + used, sizeof(reasons) - used, "%s%s", used ? "; " : "",
			 call_gap_get_reason(__builtin_ctz(gaps)));
	return view_note_missing(sink, "calls without a GPU time", count, reasons);
}

static int
note_lacks(const struct call_table *table)
{
	static const char *const words[LACK_COUNT][2] = {
		[LACK_PIXELS] = { "draws without a count of pixels", PIXELS_REASON },
		[LACK_SCOPE_TIMES] = { "passes through a scope without a GPU time" },
		[LACK_FUNCTIONS] = { "frames whose GPU time may lack some calls",
				     "only some functions were recorded" },
		[LACK_DETAIL] = { SAMPLED_COUNTERS_NOTE,
				  "only detailed frames have counters, of one set each, and for as "
				  "many "
				  "draws as they can afford" },
		[LACK_COUNTERS] = { "rows whose counters lack some work",
				    "a query failed, was not read, or missed a part" },
	};
	int status = 0;

	for (enum call_lack lack = 0; !status && lack < LACK_COUNT; lack++) {
		uint64_t count = table->lacks >> lack & 1 ? table->lacking[lack] : 0;

		status = lack == LACK_GPU_TIMES
				 ? note_untimed(table->visitor.sink, count, table->gaps)
				 : view_note_missing(table->visitor.sink, words[lack][0], count,
						     words[lack][1]);
	}
	return status;
}

/* Why rows are estimated, and why the timer and the counters give different times. */
static int
note_gpu_times(const struct call_table *table, const struct call_log_info *info)
{
	struct row_sink *sink = table->visitor.sink;
	char reasons[PQ_DOUBT_COUNT * 100] = "";
	bool has_two_times = false;
	int status = 0;

	for (size_t used = 0, doubts = table->doubts; doubts;
	     doubts &= doubts - 1, used = strlen(reasons))
		snprintf(reasons + used, sizeof(reasons) - used, "%s%s", used ? "; " : "",
			 call_doubt_get_reason(__builtin_ctzl(doubts)));
	array_for_each(column, &table->columns)
		has_two_times |= table->has_counters && strcmp(column->name, "GpuTime") == 0;
	if (info->stamp_ns)
		status = sink->note(sink, "timestamp_cost_ns", cell_uint(info->stamp_ns));
	if (!status && table->doubts)
		status = sink->note(sink, "estimated", cell_text(reasons));
	if (!status && has_two_times)
		status = sink->note(
			sink, "gpu_times",
			cell_text("gpu_ns is the work's own time. GpuTime is the span "
				  "of the counters, with the stalls and submissions that "
				  "reading them takes"));
	return status;
}

int
call_table_end(struct call_table *table, uint64_t row_count)
{
	const struct view_request *request = table->visitor.request;
	const struct model *model = table->visitor.model;
	const struct call_log_info *info = call_log_get_info(model->log);
	const char *renderer = view_get_renderer(model->reader);
	struct row_sink *sink = table->visitor.sink;
	int status = 0;

	if (info->lacks_timers)
		pq_log(request->context, PQ_LOG_WARNING,
		       "the driver has no timer queries, so there are CPU times only");
	if (!row_count && (request->frames.is_set || request->time_ns.is_set))
		pq_log(request->context, PQ_LOG_WARNING, "no row lies in that range");
	if (row_count > table->limit) {
		if (!request->limit)
			pq_log(request->context, PQ_LOG_WARNING,
			       "these are the costliest %zu of %" PRIu64
			       " rows; --limit 0 gives all, --frames A-B fewer",
			       table->limit, row_count);
		status = sink->note(sink, "rows_left_out", cell_uint(row_count - table->limit));
	}
	if (!status && renderer)
		status = sink->note(sink, "renderer", cell_text(renderer));
	if (!status && model->has_calls && table->profiler_ns != PQ_CALL_UNKNOWN)
		status = sink->note(sink, "profiler_ns", cell_uint(table->profiler_ns));
	if (!status)
		status = note_gpu_times(table, info);
	if (!status)
		status = note_lacks(table);
	return status ? status
		      : view_end(&table->visitor,
				 pq_reader_get_flags(model->reader) | info->result_flags);
}

void
call_table_release(struct call_table *table)
{
	counts_sets_release(&table->own_sets);
	free(table->columns.items);
	free(table->counters.items);
	free(table->cells);
}

struct cell
cell_if_known(uint64_t value)
{
	return value == PQ_CALL_UNKNOWN ? (struct cell){ CELL_ABSENT } : cell_uint(value);
}

struct cell
cell_or_null(uint64_t value, const char *reason)
{
	return value == PQ_CALL_UNKNOWN ? cell_null(reason) : cell_uint(value);
}

struct cell
cell_of_time(const struct call_table *table, uint64_t time_ns)
{
	return cell_uint(time_ns -
			 MIN(time_ns, pq_reader_get_start_ns(table->visitor.model->reader)));
}

void
fill_percentiles(struct cell *cells, const struct histogram *histogram, uint64_t unresolved_count)
{
	static const unsigned int percents[PERCENTILE_COUNT] = { 50, 95, 99, 100 };

	for (size_t i = 0; histogram->count && i < PERCENTILE_COUNT; i++)
		cells[i] = histogram->count * percents[i] <= 100 * unresolved_count
				   ? cell_null(call_doubt_get_reason(PQ_DOUBT_TOO_SHORT))
				   : cell_uint(histogram_get_percentile(histogram, percents[i]));
}
