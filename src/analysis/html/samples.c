/* The OA stream as counter tracks. Raw counts are added up and then evaluated, in every interval.
 */
#include <inttypes.h>

#include "analysis/html/parts.h"

#define MOST_INTERVALS 2048

struct interval {
	uint64_t start_ns, end_ns;
	struct oa_raw raw;
};

struct page_samples {
	struct visitor visitor;
	ARRAY_OF(struct interval) intervals;
	uint64_t sample_count, samples_per_interval;
};

static int
add_run(void *state, const struct pq_run *run)
{
	struct page_samples *samples = state;
	const struct reports *reports = &samples->visitor.model->reports;

	if (samples->sample_count % samples->samples_per_interval == 0) {
		struct interval first = { reports_get_time_ns(reports, run->start_ticks) };

		pq_reader_clear_raw(reports->reader, &first.raw);
		if (!array_push(&samples->intervals, first))
			return -ENOMEM;
	}

	struct interval *interval = &samples->intervals.items[samples->intervals.count - 1];
	if (!reports_is_long_gap(run))
		pq_reader_add_run(reports->reader, run, &interval->raw);
	interval->end_ns = reports_get_time_ns(reports, run->end_ticks);
	samples->sample_count += run->block.count;
	samples->visitor.most_spans = samples->samples_per_interval -
				      samples->sample_count % samples->samples_per_interval;
	return 0;
}

static void
release(void *state)
{
	free(((struct page_samples *)state)->intervals.items);
}

struct page_samples *
page_add_samples(struct page *page)
{
	static const struct view view = {
		.size_bytes = sizeof(struct page_samples),
		.run = add_run,
		.release = release,
	};
	struct page_samples *samples = page->assessment->has_reports
					       ? loop_add(&page->loop, (struct visitor){ &view })
					       : NULL;
	struct reports_sum total;

	if (!samples)
		return NULL;
	reports_get_total(&page->model->reports, &total);
	for (samples->samples_per_interval = 1; samples->samples_per_interval * MOST_INTERVALS <
						total.count + page->model->reports.gap_count;)
		samples->samples_per_interval *= 2;
	samples->visitor.most_spans = samples->samples_per_interval;
	return samples;
}

static void
write_interval(struct json *json, const struct interval *interval, struct pq_result *result)
{
	pq_result_set_raw(result, &interval->raw, 0);
	json_begin(json, NULL, '{');
	json_uint(json, "start", interval->start_ns);
	json_uint(json, "end", interval->end_ns);
	json_begin(json, "values", '[');
	for (size_t i = 0; i < result->set->info.counter_count; i++)
		json_cell(json, NULL, cell_of_counter(result, i));
	json_end(json, ']');
	json_end(json, '}');
}

void
page_write_samples(struct page *page, const struct page_samples *samples)
{
	json_begin(page->json, "samples", '[');
	for (size_t i = 0; samples && i < samples->intervals.count; i++)
		write_interval(page->json, &samples->intervals.items[i], page->assessment->result);
	json_end(page->json, ']');
	if (samples && samples->samples_per_interval > 1)
		page_summarise(
			page,
			"Each step of a counter track adds up %" PRIu64 " of the %" PRIu64
			" samples. report --time A-B --format html shows a part in more detail.",
			samples->samples_per_interval, samples->sample_count);
}
