/* --by sample: a row for each span between two reports. */
#include <math.h>

#include "analysis/counters/table.h"
#include "oa-metrics/block/columns.h"
#include "perfquery/recording/reader.h"

enum {
	AT_DEVICE,
	AT_SAMPLE,
	AT_TIME,
	AT_MONOTONIC,
	AT_CONTEXT,
	AT_COUNTERS,
};

static const struct column plain_columns[AT_COUNTERS] = {
	[AT_DEVICE] = { "device", .is_detail = true },
	[AT_SAMPLE] = { "sample", .kind = COLUMN_KEY },
	[AT_TIME] = { "time_ns", "ns" },
	[AT_MONOTONIC] = { "monotonic_ns", "ns", .is_detail = true },
	[AT_CONTEXT] = { "context" },
};

struct samples {
	struct visitor visitor;
	struct view_table table;
	size_t counter_count;
	struct oa_columns *columns;
	struct pq_result *result;
	struct oa_column_result shown[OA_SET_MAX_COUNTERS];
};

static int
prepare(struct samples *samples)
{
	const struct reports *reports = &samples->visitor.model->reports;
	const struct oa_accumulator *accumulator = &reports->reader->runs.walker.accumulator;
	struct view_table *table = &samples->table;
	struct oa_raw raw;

	int ret = reports_table_begin(table, &samples->visitor, plain_columns, AT_COUNTERS);
	if (ret)
		return ret;
	pq_reader_clear_raw(reports->reader, &raw);
	samples->columns = oa_columns_create(&reports->set->linked, accumulator->layout.format,
					     raw.reasons, oa_isa_detect());
	if (!samples->columns)
		return -ENOMEM;
	samples->counter_count = table->table.column_count - AT_COUNTERS;
	for (size_t i = 0; i < samples->counter_count; i++)
		samples->shown[i] = oa_columns_get_results(samples->columns)[table->indexes[i]];
	return pq_result_create(reports->set, &samples->result);
}

static uint32_t
find_rows_outside(const double *values, double least, double most)
{
	uint32_t rows = 0;

	for (size_t row = 0; row < OA_COLUMN_ROWS; row++) {
		if (__builtin_expect(values[row] < least || values[row] > most, false))
			rows |= 1u << row;
	}
	return rows;
}

/* As pq_result_get_flags() would find. */
static uint32_t
find_implausible_rows(const struct samples *samples)
{
	const struct pq_metric_set *set = samples->table.set;
	const struct oa_column_result *results = oa_columns_get_results(samples->columns);
	const double *ticks = oa_columns_get_raw(samples->columns, OA_RAW_TIME);
	const double *clocks = oa_columns_get_raw(samples->columns, OA_RAW_CLOCK);
	uint32_t rows = 0;

	for (size_t i = 0; i < set->info.counter_count; i++) {
		if (!results[i].reason && set->linked.counters.items[i].is_percent)
			rows |= find_rows_outside(results[i].values,
						  results[i].is_float ? -PQ_PERCENT_SLACK : 0,
						  100 + PQ_PERCENT_SLACK);
		else if (!results[i].reason && results[i].may_be_negative)
			rows |= find_rows_outside(results[i].values, 0, INFINITY);
	}
	for (size_t row = 0; row < OA_COLUMN_ROWS; row++)
		rows |= (uint32_t)pq_are_clocks_implausible(&set->catalog->sources.gpu, ticks[row],
							    clocks[row])
			<< row;

	const struct oa_column_result *busy = &results[set->linked.busy],
				      *active = &results[set->linked.active];
	for (size_t row = 0;
	     busy != active && !busy->reason && !active->reason && row < OA_COLUMN_ROWS; row++)
		rows |= (uint32_t)pq_is_activity_implausible(active->values[row], busy->values[row])
			<< row;
	return rows;
}

static void
fill_from_columns(struct samples *samples, size_t row)
{
	const struct oa_column_result *column = samples->shown;
	struct cell *cell = samples->table.cells + AT_COUNTERS;

	for (size_t left = samples->counter_count; left; left--, column++, cell++) {
		double value = column->values[row];

		if (column->reason || isnan(value))
			*cell = cell_null(oa_reason_describe(column->reason ? column->reason
									    : OA_DIVIDED_BY_ZERO));
		else if (column->is_float)
			*cell = cell_real(value);
		else
			*cell = value < 0 ? cell_null(oa_reason_describe(OA_NEGATIVE))
					  : cell_uint((uint64_t)(int64_t)value);
	}
}

/* For what the columns leave out. */
static int
give_from_result(struct samples *samples, const struct pq_run *span)
{
	const struct pq_reader *reader = samples->visitor.model->reader;
	struct oa_raw raw;

	pq_reader_clear_raw(reader, &raw);
	pq_reader_add_run(reader, span, &raw);
	pq_result_set_raw(samples->result, &raw, span->flags);
	return view_table_add_row(&samples->table, samples->result, NULL, 0);
}

static int
give_run(struct samples *samples, const struct pq_run *run)
{
	const struct reports *reports = &samples->visitor.model->reports;
	const struct oa_field *time = &reports->reader->runs.walker.accumulator.layout.fields[0];
	uint32_t left_out = run->is_long ? 1 : oa_columns_evaluate(samples->columns, &run->block);
	uint32_t implausible = find_implausible_rows(samples);
	struct cell *cells = samples->table.cells;
	struct pq_run span = *run;
	int ret = 0;

	span.block.count = 1;
	cells[AT_DEVICE] = cell_uint(0);
	cells[AT_CONTEXT] = reports_describe_context(reports, run->context);
	for (size_t i = 0; !ret && i < run->block.count; i++) {
		uint64_t cpu_ns = pq_reader_get_cpu_ns(reports->reader, span.start_ticks);
		const struct row row = {
			cells, run->flags | (implausible >> i & 1 ? PQ_RESULT_IMPLAUSIBLE : 0)
		};

		span.block.first = run->block.first + i * run->block.stride_bytes;
		if (!run->is_long)
			span.end_ticks = span.start_ticks +
					 (uint32_t)(oa_field_read(time, span.block.first) -
						    oa_field_read(time, span.block.previous));
		cells[AT_SAMPLE] = cell_uint(run->index + i);
		cells[AT_TIME] = cell_uint(reports_get_time_ns(reports, span.start_ticks));
		cells[AT_MONOTONIC] = cpu_ns ? cell_uint(cpu_ns)
					     : cell_null("the recording does not relate the "
							 "GPU's clock to the CPU's");
		if (left_out >> i & 1) {
			ret = give_from_result(samples, &span);
		} else {
			fill_from_columns(samples, i);
			ret = samples->table.sink->row(samples->table.sink, &row);
		}
		span.block.previous = span.block.first;
		span.start_ticks = span.end_ticks;
	}
	return ret;
}

static int
begin(void *state)
{
	((struct visitor *)state)->most_spans = OA_COLUMN_ROWS;
	return 0;
}

static int
take_run(void *state, const struct pq_run *run)
{
	struct samples *samples = state;

	if (samples->visitor.model->reports.has_others)
		return 0;

	int ret = samples->columns ? 0 : prepare(samples);
	return ret ? ret : give_run(samples, run);
}

static int
end(void *state)
{
	struct samples *samples = state;
	int ret = 0;

	if (samples->visitor.model->reports.has_others)
		return VIEW_AGAIN;
	if (!samples->columns)
		ret = reports_table_begin(&samples->table, state, plain_columns, AT_COUNTERS);
	return ret ? ret : reports_table_end(state);
}

static void
release(void *state)
{
	struct samples *samples = state;

	pq_result_destroy(samples->result);
	oa_columns_destroy(samples->columns);
}

const struct view view_by_sample = {
	"sample",   sizeof(struct samples), .reads_once = true, .begin = begin, .run = take_run,
	.end = end, .release = release,
};
