/* --by sample: a row for each span between two reports. */
#include <math.h>

#include "analysis/counters/scan.h"
#include "oa-metrics/block/columns.h"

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
	struct scan *scan;
	struct row_sink *sink;
	struct oa_columns *columns;
	struct pq_result *result;
	struct oa_column_result shown[OA_SET_MAX_COUNTERS];
};

static int
prepare(struct samples *samples)
{
	const struct scan *scan = samples->scan;
	const struct oa_accumulator *accumulator = &scan->reader->runs.accumulator;
	struct oa_raw raw;

	pq_reader_clear_raw(scan->reader, &raw);
	samples->columns = oa_columns_create(&scan->set->linked, accumulator->layout.format,
					     raw.reasons, oa_isa_detect());
	if (!samples->columns)
		return pq_fail_memory(scan->request->context);
	for (size_t i = 0; i < scan->counter_count; i++)
		samples->shown[i] = oa_columns_get_results(samples->columns)[scan->indexes[i]];
	return pq_result_create(scan->set, &samples->result);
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
	const struct pq_metric_set *set = samples->scan->set;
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
	return rows;
}

static void
fill_from_columns(const struct samples *samples, size_t row)
{
	const struct oa_column_result *column = samples->shown;
	struct cell *cell = samples->scan->cells + AT_COUNTERS;

	for (size_t left = samples->scan->counter_count; left; left--, column++, cell++) {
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

/* For what the columns leave out. Returns the row's flags. */
static uint32_t
fill_from_result(const struct samples *samples, const struct pq_run *span)
{
	struct scan *scan = samples->scan;
	struct oa_raw raw;

	pq_reader_clear_raw(scan->reader, &raw);
	pq_reader_add_run(scan->reader, span, &raw);
	pq_result_set_raw(samples->result, &raw, span->flags);
	for (size_t i = 0; i < scan->counter_count; i++)
		scan->cells[AT_COUNTERS + i] = cell_of_counter(samples->result, scan->indexes[i]);
	return pq_result_get_flags(samples->result);
}

static int
give_run(struct samples *samples, const struct pq_run *run)
{
	struct scan *scan = samples->scan;
	const struct oa_field *time = &scan->reader->runs.accumulator.layout.fields[0];
	uint32_t left_out = run->is_long ? 1 : oa_columns_evaluate(samples->columns, &run->block);
	uint32_t implausible = find_implausible_rows(samples);
	struct pq_run span = *run;
	int ret = 0;

	span.block.count = 1;
	scan->cells[AT_DEVICE] = cell_uint(0);
	scan->cells[AT_CONTEXT] = scan_describe_context(scan, run->context);
	for (size_t i = 0; !ret && i < run->block.count; i++) {
		uint64_t cpu_ns = pq_reader_get_cpu_ns(scan->reader, span.start_ticks);
		struct row row = {
			scan->cells, run->flags | (implausible >> i & 1 ? PQ_RESULT_IMPLAUSIBLE : 0)
		};

		span.block.first = run->block.first + i * run->block.stride_bytes;
		if (!run->is_long)
			span.end_ticks = span.start_ticks +
					 (uint32_t)(oa_field_read(time, span.block.first) -
						    oa_field_read(time, span.block.previous));
		scan->cells[AT_SAMPLE] = cell_uint(run->index + i);
		scan->cells[AT_TIME] = cell_uint(scan_get_time_ns(scan, span.start_ticks));
		scan->cells[AT_MONOTONIC] = cpu_ns ? cell_uint(cpu_ns)
						   : cell_null("the recording does not relate the "
							       "GPU's clock to the CPU's");
		if (left_out >> i & 1)
			row.flags = fill_from_result(samples, &span);
		else
			fill_from_columns(samples, i);
		ret = samples->sink->row(samples->sink, &row);
		span.block.previous = span.block.first;
		span.start_ticks = span.end_ticks;
	}
	return ret;
}

static int
give_all(struct samples *samples)
{
	struct pq_run run;
	int ret = scan_begin_table(samples->scan, samples->sink, plain_columns, AT_COUNTERS);

	while (!ret && !(ret = scan_next(samples->scan, OA_COLUMN_ROWS, &run))) {
		ret = samples->columns ? 0 : prepare(samples);
		if (!ret)
			ret = give_run(samples, &run);
	}
	return ret == -ENODATA ? scan_end_table(samples->scan, samples->sink) : ret;
}

int
counters_by_sample(const struct view_request *request, struct row_sink *sink)
{
	struct samples samples = { .sink = sink };

	int ret = scan_open(request, &samples.scan);
	if (ret)
		return scan_explain(request, ret);
	ret = give_all(&samples);
	pq_result_destroy(samples.result);
	oa_columns_destroy(samples.columns);
	scan_close(samples.scan);
	return ret;
}
