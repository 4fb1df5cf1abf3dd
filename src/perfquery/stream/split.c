#include "perfquery/stream/split.h"

#include <errno.h>
#include <perfquery/result.h>

#include "oa-metrics/wrap.h"

void
pq_split_init(struct pq_split *split, const struct oa_gpu *gpu, const struct oa_format *format)
{
	*split = (struct pq_split){
		.gpu = gpu,
		.safe_ticks = scale_u64(oa_gpu_get_wrap_ns(gpu), gpu->timestamp_hz, NS_PER_S),
		.running = OA_NO_CONTEXT,
	};
	oa_accumulator_init(&split->accumulator, format, oa_isa_detect());
	oa_format_get_masks(format, split->masks);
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

static uint32_t
load_u32(const uint8_t *report, size_t offset_bytes)
{
	uint32_t value;

	memcpy(&value, report + offset_bytes, sizeof(value));
	return value;
}

static uint32_t
ticks_of(const struct pq_split *split, const uint8_t *report)
{
	return load_u32(report, split->accumulator.layout.format->runs[0].offset_bytes);
}

uint32_t
pq_split_get_last_ticks(const struct pq_split *split)
{
	return ticks_of(split, split->last);
}

static uint32_t
context_after(const struct pq_split *split, const uint8_t *report)
{
	const struct oa_format *format = split->accumulator.layout.format;
	uint32_t context = split->running;
	struct oa_sample sample;

	sample.header = load_u32(report, 0);
	sample.context = load_u32(report, format->context_offset_bytes);
	if (!format->is_media)
		oa_sample_get_context(split->gpu->platform.generation, &sample, &context);
	return context;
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
		if (split->gpu->platform.generation->has_clock_ratio &&
		    ((load_u32(before, 0) ^ load_u32(report, 0)) & OA_REPORT_CLOCK_RATIO_MASK))
			row->flags |= PQ_RESULT_FREQUENCY_CHANGED;
		split->running = context_after(split, report);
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
		/* A span in which counters may have wrapped is left out, so that ratios stay true.
		 */
		if (is_gap || !split->has_last) {
			split->running = context_after(split, block.first);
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
