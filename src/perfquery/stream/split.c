#include "perfquery/stream/split.h"

#include <errno.h>
#include <perfquery/result.h>

#include "oa-metrics/wrap.h"

void
pq_split_init(struct pq_split *split, const struct oa_gpu *gpu)
{
	*split = (struct pq_split){
		.gpu = gpu,
		.safe_ticks = scale_u64(oa_gpu_get_wrap_ns(gpu), gpu->timestamp_hz, NS_PER_S),
		.running = OA_NO_CONTEXT,
	};
	oa_format_get_masks(gpu->platform.generation->stream_format, split->masks);
}

void
pq_split_release(struct pq_split *split)
{
	free(split->rows.items);
}

void
pq_split_note_loss(struct pq_split *split)
{
	split->follows_loss = true;
	split->flags |= PQ_RESULT_REPORTS_LOST;
}

static struct pq_split_row *
running_row(struct pq_split *split)
{
	array_for_each(row, &split->rows) {
		if (row->context == split->running)
			return row;
	}
	if (!array_push(&split->rows, (struct pq_split_row){ .context = split->running }))
		return NULL;
	return &split->rows.items[split->rows.count - 1];
}

static int
add_span(struct pq_split *split, const struct oa_sample *next)
{
	const struct oa_sample *last = &split->last;
	uint64_t ticks =
		(next->values[OA_RAW_TIME] - last->values[OA_RAW_TIME]) & split->masks[OA_RAW_TIME];

	/* A span in which counters may have wrapped is left out whole, so that ratios stay true. */
	if (split->follows_loss || ticks > split->safe_ticks)
		split->flags |= PQ_RESULT_REPORTS_LOST;
	if (ticks > split->safe_ticks)
		return 0;

	struct pq_split_row *row = running_row(split);
	if (!row)
		return -ENOMEM;
	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		row->values[i] += (next->values[i] - last->values[i]) & split->masks[i];
	if (split->gpu->platform.generation->has_clock_ratio &&
	    ((next->header ^ last->header) & OA_REPORT_CLOCK_RATIO_MASK))
		row->flags |= PQ_RESULT_FREQUENCY_CHANGED;
	return 0;
}

int
pq_split_add(struct pq_split *split, const uint8_t *first, size_t stride_bytes, size_t count)
{
	const struct oa_generation *generation = split->gpu->platform.generation;

	for (size_t i = 0; i < count; i++) {
		struct oa_sample sample;

		oa_report_decode(generation->stream_format, first + i * stride_bytes, &sample);
		if (split->has_last && add_span(split, &sample))
			return -ENOMEM;
		oa_sample_get_context(generation, &sample, &split->running);
		split->last = sample;
		split->has_last = true;
		split->follows_loss = false;
	}
	return 0;
}

void
pq_split_clear(struct pq_split *split)
{
	split->rows.count = 0;
	split->flags = 0;
}

uint32_t
pq_split_get_raw(const struct pq_split *split, const struct pq_split_row *row, struct oa_raw *raw)
{
	uint32_t flags = split->flags;

	*raw = (struct oa_raw){ 0 };
	array_for_each(part, &split->rows) {
		if (row && part != row)
			continue;
		for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
			raw->values[i] += part->values[i];
		flags |= part->flags;
	}
	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		raw->reasons[i] = split->masks[i] ? OA_KNOWN : OA_NOT_MEASURED;
	oa_raw_mark(raw, OA_REPORT_RAW_COUNT, OA_RAW_COUNT, OA_QUERY_ONLY);
	return flags;
}
