/* The OA stream as counter tracks. Raw counts are added up and then evaluated, in every interval.
 */
#include <inttypes.h>

#include "analysis/html/page.h"

#define MOST_INTERVALS 2048

struct interval {
	int64_t start_ns;
	struct oa_raw raw;
};

struct samples {
	struct interval intervals[MOST_INTERVALS];
	size_t count;
	uint64_t sample_count, samples_per_interval;
	int64_t end_ns;
};

static void
halve(struct samples *samples)
{
	samples->count /= 2;
	samples->samples_per_interval *= 2;
	for (size_t i = 0; i < samples->count; i++) {
		samples->intervals[i] = samples->intervals[2 * i];
		oa_raw_add(&samples->intervals[i].raw, &samples->intervals[2 * i + 1].raw);
	}
}

static void
add(struct samples *samples, int64_t start_ns, const struct pq_reader_span *span)
{
	samples->end_ns = start_ns + (int64_t)(span->end_ns - span->start_ns);
	if (samples->sample_count++ % samples->samples_per_interval) {
		oa_raw_add(&samples->intervals[samples->count - 1].raw, &span->result->raw);
		return;
	}
	if (samples->count == MOST_INTERVALS)
		halve(samples);
	samples->intervals[samples->count++] = (struct interval){ start_ns, span->result->raw };
}

static void
write_samples(struct json *json, const struct samples *samples, struct pq_result *result)
{
	json_begin(json, "samples", "{");
	page_write_counters(json, result->set);
	json_cell(json, "end", cell_int(samples->end_ns));
	json_begin(json, "times", "[");
	for (size_t i = 0; i < samples->count; i++)
		json_cell(json, NULL, cell_int(samples->intervals[i].start_ns));
	json_end(json, "]");
	json_begin(json, "values", "[");
	for (size_t i = 0; i < samples->count; i++) {
		pq_result_set_raw(result, &samples->intervals[i].raw, 0);
		json_begin(json, NULL, "[");
		for (size_t counter = 0; counter < result->set->info.counter_count; counter++) {
			struct cell cell = cell_of_counter(result, counter);

			json_cell(json, NULL, cell.type == CELL_NULL ? (struct cell){ 0 } : cell);
		}
		json_end(json, "]");
	}
	json_end(json, "]");
	json_end(json, "}");
}

static int
read_samples(struct page *page, struct pq_reader *reader, struct samples *samples)
{
	const struct pq_reader_span *span;
	int64_t offset_ns = 0; /* from the GPU's clock to the page's */
	int ret;

	while ((ret = pq_reader_next_span(reader, &span)) == 0) {
		if (span->cpu_ns && page->origin_ns)
			offset_ns = (int64_t)(span->cpu_ns - page->origin_ns - span->start_ns);

		int64_t start_ns = (int64_t)span->start_ns + offset_ns;
		if (!view_range_includes(&page->request->time_ns, MAX(start_ns, 0)))
			continue;
		page->flags |= span->result->flags;
		add(samples, start_ns, span);
	}
	return ret == -ENODATA ? 0 : ret;
}

int
page_write_samples(struct page *page)
{
	struct samples *samples = calloc(1, sizeof(*samples));
	const struct pq_metric_set *set;
	struct pq_reader *reader = NULL;
	struct pq_result *result = NULL;

	if (!samples)
		return pq_fail_memory(page->request->context);
	samples->samples_per_interval = 1;

	int ret = page->request->input->open(page->request->input, &reader);
	if (!ret && page->survey.has_reports) {
		ret = pq_reader_get_set(reader, &set);
		ret = ret ? ret : pq_result_create(set, &result);
		ret = ret ? ret : read_samples(page, reader, samples);
	}
	if (!ret && result && samples->count)
		write_samples(page->json, samples, result);
	else
		json_text(page->json, "samples", NULL);
	if (samples->samples_per_interval > 1)
		page_summarise(
			page,
			"Each step of a counter track adds up %" PRIu64 " of the %" PRIu64
			" samples. report --time A-B --format html shows a part in more detail.",
			samples->samples_per_interval, samples->sample_count);
	pq_result_destroy(result);
	pq_reader_close(reader);
	free(samples);
	return ret;
}
