/* The OA reports as counter tracks. Raw counts are added up, then evaluated, in every interval. */
#include <inttypes.h>

#include "analysis/html/parts.h"

#define MOST_INTERVALS 2048

struct samples {
	struct visitor visitor;
	ARRAY_OF(struct reports_sum) intervals;
	uint64_t count, per_interval;
	size_t range; /* of the last interval */
};

static int
begin(void *state)
{
	struct samples *samples = state;
	const struct reports *reports = &samples->visitor.model->reports;
	struct reports_sum total;

	reports_get_total(reports, &total);
	samples->per_interval = 1;
	while (samples->per_interval * MOST_INTERVALS < total.count + reports->gap_count)
		samples->per_interval *= 2;
	samples->visitor.most_spans = samples->per_interval;
	return 0;
}

static int
add_run(void *state, const struct pq_run *run)
{
	struct samples *samples = state;
	const struct page *page = samples->visitor.user;

	if (!page->assessment->has_reports)
		return 0;

	size_t range = ending_find_range(
		&page->model->ending,
		page->origin_ns + reports_get_time_ns(&page->model->reports, run->start_ticks));
	if ((samples->count % samples->per_interval == 0 || range != samples->range) &&
	    !array_push(&samples->intervals, (struct reports_sum){ 0 }))
		return -ENOMEM;
	reports_add_run(&page->model->reports,
			&samples->intervals.items[samples->intervals.count - 1], run);
	samples->range = range;
	samples->count += run->block.count;
	samples->visitor.most_spans =
		samples->per_interval - samples->count % samples->per_interval;
	return 0;
}

static int
end(void *state)
{
	struct samples *samples = state;
	struct page *page = samples->visitor.user;
	struct pq_result *result = page->assessment->result;
	struct json *json = page->json;

	json_begin(json, "samples", '[');
	array_for_each(interval, &samples->intervals) {
		pq_result_set_raw(result, &interval->raw, 0);
		json_begin(json, NULL, '{');
		json_uint(json, "start",
			  reports_get_time_ns(&page->model->reports, interval->first_ticks));
		json_uint(json, "end",
			  reports_get_time_ns(&page->model->reports, interval->end_ticks));
		json_begin(json, "values", '[');
		for (size_t i = 0; i < result->set->info.counter_count; i++)
			json_cell(json, NULL, cell_of_counter(result, i));
		json_end(json, ']');
		json_end(json, '}');
	}
	json_end(json, ']');
	if (samples->count > samples->intervals.count)
		page_summarise(
			page,
			"Each step of a counter track adds up %" PRIu64 " of the %" PRIu64
			" samples. report --time A-B --format html shows a part in more detail.",
			samples->per_interval, samples->count);
	return 0;
}

static void
release(void *state)
{
	free(((struct samples *)state)->intervals.items);
}

const struct view page_samples = {
	.size_bytes = sizeof(struct samples),
	.begin = begin,
	.run = add_run,
	.end = end,
	.release = release,
};
