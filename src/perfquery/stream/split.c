#include "perfquery/stream/split.h"

#include <errno.h>
#include <perfquery/result.h>

#include "oa-metrics/span.h"
#include "oa-metrics/wrap.h"

void
pq_split_init(struct pq_split *split, const struct oa_gpu *gpu, const struct oa_format *format)
{
	*split = (struct pq_split){
		.gpu = gpu,
		.safe_ticks = oa_gpu_get_wrap_ticks(gpu),
		.running = OA_UNKNOWN_CONTEXT,
	};
	oa_accumulator_init(&split->accumulator, format, oa_isa_detect());
	oa_format_get_masks(format, split->masks);
}

void
pq_split_release(struct pq_split *split)
{
	free(split->rows.items);
}

static uint32_t
context_after(const struct pq_split *split, const uint8_t *report, uint32_t running)
{
	const struct oa_generation *generation = split->gpu->platform.generation;
	const struct oa_format *format = split->accumulator.layout.format;

	return oa_report_get_context(generation, format, report,
				     format->is_media ? 0 : generation->context_mask, running);
}

void
pq_split_note_loss(struct pq_split *split)
{
	if (split->has_last)
		split->running = context_after(split, split->last, OA_UNKNOWN_CONTEXT);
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

static uint32_t
ticks_of(const struct pq_split *split, const uint8_t *report)
{
	return oa_report_get_ticks(split->accumulator.layout.format, report);
}

uint32_t
pq_split_get_last_ticks(const struct pq_split *split)
{
	return ticks_of(split, split->last);
}

static bool
is_too_long(const struct pq_split *split, const uint8_t *before, const uint8_t *report)
{
	return ticks_of(split, report) - ticks_of(split, before) > split->safe_ticks;
}

/* Adds the leading spans that are one context's, and leaves their number in block->count. */
static int
add_run(struct pq_split *split, struct oa_block *block)
{
	const uint8_t *before = block->previous, *report = block->first;
	struct pq_split_row *row = running_row(split);
	size_t count = 0;

	if (!row)
		return -ENOMEM;
	while (count < block->count && split->running == row->context &&
	       !is_too_long(split, before, report)) {
		if (oa_span_changes_frequency(split->gpu->platform.generation, before, report))
			row->flags |= PQ_RESULT_FREQUENCY_CHANGED;
		split->running = context_after(split, report, split->running);
		before = report;
		report += block->stride_bytes;
		count++;
	}
	block->count = count;
	oa_accumulate(&split->accumulator, block, row->values);
	return 0;
}

int
pq_split_add(struct pq_split *split, const uint8_t *first, size_t stride_bytes, size_t count)
{
	for (size_t done = 0; done < count;) {
		struct oa_block block = { split->last, first + done * stride_bytes, count - done,
					  stride_bytes };
		bool is_gap = split->has_last && is_too_long(split, split->last, block.first);

		if (split->follows_loss || is_gap)
			split->flags |= PQ_RESULT_REPORTS_LOST;
		/* A span that may hide a wrap is left out, so that ratios stay true. */
		if (is_gap || !split->has_last) {
			split->running = context_after(split, block.first, OA_UNKNOWN_CONTEXT);
			block.count = 1;
		} else if (add_run(split, &block)) {
			return -ENOMEM;
		}
		done += block.count;
		memcpy(split->last, first + (done - 1) * stride_bytes,
		       split->accumulator.layout.format->size_bytes);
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

	oa_span_clear_raw(split->masks, raw);
	array_for_each(part, &split->rows) {
		if (row && part != row)
			continue;
		for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
			raw->values[i] += part->values[i];
		flags |= part->flags;
	}
	return flags;
}
