#include <math.h>
#include <perfquery/stream.h>

#include "cli/stat/stat.h"

#define MAX_KEYS 3

struct printer {
	struct stat_job *job;
	struct table_device device;
	struct table table;
	struct column *columns;
	struct cell *cells;
	double *spreads;
	size_t key_count;
};

static const struct pq_counter *
describe(const struct stat_job *job, const struct stat_counter *counter)
{
	return pq_metric_set_get_counter(job->passes.items[counter->pass].set, counter->index);
}

static int
begin(struct printer *printer)
{
	struct stat_job *job = printer->job;
	const struct pq_device_info *info = pq_device_get_info(job->device);
	size_t most = MAX_KEYS + job->counters.count, count = 0;
	struct column *columns = printer->columns = calloc(most, sizeof(*columns));

	printer->cells = calloc(most, sizeof(*printer->cells));
	printer->spreads = calloc(most, sizeof(*printer->spreads));
	if (!columns || !printer->cells || !printer->spreads)
		return -ENOMEM;
	columns[count] = (struct column){ "device", NULL, COLUMN_KEY, true };
	printer->cells[count++] = cell_uint(0);
	if (job->recording.interval_ns)
		columns[count++] = (struct column){ "time_ns", "ns", COLUMN_KEY, false };
	if (job->grouping != TOTALS_WHOLE)
		columns[count++] =
			(struct column){ job->grouping == TOTALS_BY_CONTEXT ? "context" : "process",
					 NULL, COLUMN_KEY, false };
	printer->key_count = count;
	array_for_each(counter, &job->counters)
		columns[count++] = column_of_counter(job->passes.items[counter->pass].set,
						     counter->index, job->asked_names);
	for (size_t i = 0; i < count; i++)
		printer->spreads[i] = -1;
	printer->device = (struct table_device){ info->platform, info->is_simulated };
	printer->table = (struct table){ columns, count, &printer->device, 1 };
	return job->sink->begin(job->sink, &printer->table);
}

static int
print_row(struct printer *printer, uint32_t flags, bool has_spreads)
{
	const struct row row = { printer->cells,
				 flags | pq_device_get_result_flags(printer->job->device),
				 has_spreads ? printer->spreads : NULL };

	for (size_t i = printer->key_count; i < printer->table.column_count; i++)
		printer->job->has_values |= printer->cells[i].type != CELL_NULL;
	return printer->job->sink->row(printer->job->sink, &row);
}

static int
end(struct printer *printer, int ret)
{
	struct row_sink *sink = printer->job->sink;

	array_for_each(sentence, &printer->job->missing)
		ret = ret ? ret : sink->note(sink, "missing[]", cell_text(*sentence));
	if (!ret)
		ret = sink->end(sink, pq_device_get_result_flags(printer->job->device));
	free(printer->columns);
	free(printer->cells);
	free(printer->spreads);
	return ret ? cli_fail("cannot write the counts: %s", strerror(-ret)) : CLI_DONE;
}

static struct cell
cell_of_result(struct pq_result *result, size_t index)
{
	return result ? cell_of_counter(result, index)
		      : cell_null("no batch of the command was counted");
}

int
stat_print_part(struct stat_job *job, const struct totals_part *part, uint64_t elapsed_ns)
{
	struct printer printer = { .job = job };
	struct pq_result *result = NULL;
	int ret = pq_result_create(job->passes.items[0].set, &result);

	ret = ret ? ret : begin(&printer);
	for (const struct total *total = part->totals; !ret && total < part->totals + part->count;
	     total++) {
		struct cell *cell = printer.cells + 1;

		if (job->recording.interval_ns)
			*cell++ = cell_uint(elapsed_ns);
		if (job->grouping != TOTALS_WHOLE)
			*cell++ = total->key == PQ_HW_CONTEXT_IDLE	? cell_text("idle")
				  : total->key == PQ_HW_CONTEXT_UNKNOWN ? cell_text("unknown")
									: cell_uint(total->key);
		if (total->raw)
			pq_result_set_raw(result, total->raw, total->flags);
		array_for_each(counter, &job->counters)
			*cell++ = cell_of_result(total->raw ? result : NULL, counter->index);
		ret = print_row(&printer, total->raw ? pq_result_get_flags(result) : total->flags,
				false);
	}
	if (!ret && !job->recording.interval_ns)
		ret = job->sink->note(job->sink, "elapsed_ns", cell_uint(elapsed_ns));
	pq_result_destroy(result);
	return end(&printer, ret);
}

/* Counts are averaged. Shares and rates come from the mean of the raw counts, never from theirs. */
static struct cell
mean_cell(const struct stat_job *job, const struct stat_counter *counter)
{
	const struct stat_pass *pass = &job->passes.items[counter->pass];
	const struct pq_counter *description = describe(job, counter);

	if (!pass->run_count && !pass->empty_count)
		return cell_null("the command was stopped before the pass that counts it");

	struct cell of_mean_raw = cell_of_result(pass->sum, counter->index);
	if (pass->run_count <= 1 || counter->known_count != pass->run_count ||
	    description->type == PQ_COUNTER_DOUBLE || description->semantic == PQ_SEMANTIC_RATIO ||
	    strcmp(description->unit, "hz") == 0 || strcmp(description->unit, "percent") == 0)
		return of_mean_raw;
	if (counter->mean == floor(counter->mean) && counter->mean < 0x1p63)
		return cell_uint((uint64_t)counter->mean);
	return cell_real(counter->mean);
}

static void
divide_raw(struct pq_result *result, uint64_t divisor)
{
	struct oa_raw raw = result->raw;

	for (unsigned int i = 0; i < OA_RAW_COUNT; i++)
		raw.values[i] = (raw.values[i] + divisor / 2) / divisor;
	pq_result_set_raw(result, &raw, result->flags);
}

static int
print_means(struct printer *printer, uint64_t elapsed_ns)
{
	struct stat_job *job = printer->job;
	struct row_sink *sink = job->sink;
	uint32_t flags = job->passes.count > 1 ? PQ_RESULT_MULTI_PASS : 0;
	size_t column = printer->key_count;
	uint64_t run_count = 0;

	array_for_each(pass, &job->passes) {
		if (pass->sum)
			divide_raw(pass->sum, pass->run_count);
		flags |= pass->flags | (pass->sum ? pq_result_get_flags(pass->sum) : 0);
		if (job->is_cut_short || pass->run_count + pass->empty_count < job->repeat_count)
			flags |= PQ_RESULT_TRUNCATED;
		run_count += pass->run_count + pass->empty_count;
	}
	array_for_each(counter, &job->counters) {
		if (counter->known_count > 1)
			printer->spreads[column] =
				sqrt(counter->squares / (double)(counter->known_count - 1));
		printer->cells[column++] = mean_cell(job, counter);
	}

	int ret = print_row(printer, flags, job->repeat_count > 1);
	array_for_each(pass, &job->passes)
		ret = ret ? ret : sink->note(sink, "sets[]", cell_text(pass->set->info.name));
	if (!ret && run_count > 1)
		ret = sink->note(sink, "runs", cell_uint(run_count));
	return ret ? ret
		   : sink->note(sink, "elapsed_ns", cell_uint(elapsed_ns / MAX(run_count, 1)));
}

int
stat_print_summary(struct stat_job *job, uint64_t elapsed_ns)
{
	struct printer printer = { .job = job };

	int ret = begin(&printer);
	return end(&printer, ret ? ret : print_means(&printer, elapsed_ns));
}
