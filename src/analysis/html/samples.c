/* The OA stream as counter tracks. Raw counts are added up and then evaluated, in every interval.
 */
#include <inttypes.h>

#include "analysis/html/page.h"

#define MOST_INTERVALS 2048

struct interval {
	uint64_t start_ns, end_ns;
	struct oa_raw raw;
};

struct samples {
	struct interval intervals[MOST_INTERVALS];
	size_t count;
	uint64_t sample_count, samples_per_interval;
	struct pq_result *result;
};

static void
extend(struct interval *interval, const struct oa_raw *raw, uint64_t end_ns)
{
	oa_raw_add(&interval->raw, raw);
	interval->end_ns = end_ns;
}

static void
halve(struct samples *samples)
{
	samples->count /= 2;
	samples->samples_per_interval *= 2;
	for (size_t i = 0; i < samples->count; i++) {
		const struct interval *second = &samples->intervals[2 * i + 1];

		samples->intervals[i] = samples->intervals[2 * i];
		extend(&samples->intervals[i], &second->raw, second->end_ns);
	}
}

static int
add(void *user, struct pq_result *counts, uint64_t start_ns, uint64_t end_ns)
{
	struct samples *samples = user;

	if (samples->sample_count++ % samples->samples_per_interval) {
		extend(&samples->intervals[samples->count - 1], &counts->raw, end_ns);
		return 0;
	}
	if (samples->count == MOST_INTERVALS)
		halve(samples);
	samples->intervals[samples->count++] = (struct interval){ start_ns, end_ns, counts->raw };
	return samples->result ? 0 : pq_result_create(counts->set, &samples->result);
}

static void
write_interval(struct json *json, const struct interval *interval, struct pq_result *result)
{
	pq_result_set_raw(result, &interval->raw, 0);
	json_begin(json, NULL, "{");
	json_uint(json, "start", interval->start_ns);
	json_uint(json, "end", interval->end_ns);
	json_begin(json, "values", "[");
	for (size_t i = 0; i < result->set->info.counter_count; i++) {
		struct cell cell = cell_of_counter(result, i);

		json_cell(json, NULL, cell.type == CELL_NULL ? (struct cell){ 0 } : cell);
	}
	json_end(json, "]");
	json_end(json, "}");
}

int
page_write_samples(struct page *page)
{
	struct samples *samples = calloc(1, sizeof(*samples));
	int ret = 0;

	if (!samples)
		return pq_fail_memory(page->request->context);
	samples->samples_per_interval = 1;
	if (page->survey.has_reports)
		ret = survey_read_reports(page->request, 1, add, samples, &page->survey.reader);
	json_begin(page->json, "samples", "[");
	for (size_t i = 0; !ret && i < samples->count; i++)
		write_interval(page->json, &samples->intervals[i], samples->result);
	json_end(page->json, "]");
	if (samples->samples_per_interval > 1)
		page_summarise(
			page,
			"Each step of a counter track adds up %" PRIu64 " of the %" PRIu64
			" samples. report --time A-B --format html shows a part in more detail.",
			samples->samples_per_interval, samples->sample_count);
	pq_result_destroy(samples->result);
	survey_close_reader(&page->survey);
	free(samples);
	return ret;
}
