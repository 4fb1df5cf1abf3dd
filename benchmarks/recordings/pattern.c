#include "pattern.h"

#include <err.h>

#define REPORTS_PER_SWITCH 50
#define CONTEXT_COUNT 4

void
pattern_load(struct pattern *pattern, const char *path, uint64_t period_ns)
{
	struct pq_context *context;
	struct pq_run run;

	*pattern = (struct pattern){ 0 };
	if (pq_context_create(NULL, &context) || pq_reader_open(context, path, &pattern->reader))
		errx(1, "cannot read %s", path);
	while (!pq_reader_next_run(pattern->reader, &(struct pq_run_limits){ .most = 1 }, &run)) {
		uint64_t span_ns = scale_u64(run.end_ticks - run.start_ticks, NS_PER_S,
					     pattern->reader->runs.walker.gpu->timestamp_hz);
		struct oa_raw raw = { 0 };

		pq_reader_add_run(pattern->reader, &run, &raw);
		for (size_t i = 0; i < OA_REPORT_RAW_COUNT; i++)
			raw.values[i] = scale_u64(raw.values[i], period_ns, span_ns);
		if (!array_push(&pattern->deltas, raw))
			errx(1, "out of memory");
	}
	if (!pattern->deltas.count)
		errx(1, "%s has no reports", path);
	pattern->gpu = pattern->reader->runs.walker.gpu;
	pattern->layout = pattern->reader->runs.walker.accumulator.layout;
}

size_t
pattern_next(struct pattern *pattern, uint8_t *to)
{
	const struct oa_layout *layout = &pattern->layout;
	const struct oa_raw *delta = &pattern->deltas.items[pattern->count % pattern->deltas.count];
	const struct pq_record_header header = { PQ_RECORD_SAMPLE, 0,
						 sizeof(header) + layout->format->size_bytes };
	uint32_t reason =
		pattern->count % REPORTS_PER_SWITCH ? OA_REPORT_TIMER : OA_REPORT_CONTEXT_SWITCH;
	const uint32_t start[3] = {
		reason | pattern->gpu->platform.generation->context_valid_bit,
		0,
		256 + 128 * (pattern->count / REPORTS_PER_SWITCH % CONTEXT_COUNT),
	};
	uint8_t *report = mempcpy(to, &header, sizeof(header));

	memset(report, 0, layout->format->size_bytes);
	memcpy(report, start, sizeof(start));
	for (const struct oa_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		uint64_t value = pattern->values[field->raw] += delta->values[field->raw];

		memcpy(report + field->offset_bytes, &value, field->width_bits == 64 ? 8 : 4);
		if (field->width_bits == 40)
			report[field->top_offset_bytes] = (uint8_t)(value >> 32);
	}
	pattern->count++;
	return header.size_bytes;
}
