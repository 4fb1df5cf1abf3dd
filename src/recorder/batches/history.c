#include "recorder/batches/history.h"

#include <perfquery/result.h>

#include "oa-metrics/wrap.h"

/* 85 MiB, and well over a minute: the longest that a batch can take and still be counted whole. */
#define MAX_POINTS 131072

#define TICKS(point) ((point)->values[OA_RAW_TIME])

void
history_init(struct history *history, const struct oa_gpu *gpu)
{
	*history = (struct history){
		.gpu = gpu,
		.safe_ticks = scale_u64(oa_gpu_get_wrap_ns(gpu), gpu->timestamp_hz, NS_PER_S),
	};
	oa_format_get_masks(gpu->platform.generation->stream_format, history->masks);
}

/* The counters of @sample, which was taken less than a wrap after @before. */
static void
extend_counters(const struct history *history, const struct history_point *before,
		const struct oa_sample *sample, struct history_point *point)
{
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++)
		point->values[i] =
			oa_extend_from(before->values[i], sample->values[i], history->masks[i]);
}

static void
add_sample(struct history *history, const struct oa_sample *sample, uint64_t floor_ticks)
{
	static const struct history_point none = { .running = OA_NO_CONTEXT };
	const struct oa_generation *generation = history->gpu->platform.generation;
	struct history_point *point = &history->points.items[history->points.count];
	const struct history_point *last = history->points.count++ ? point - 1 : &none;

	*point = (struct history_point){ .running = last->running };
	TICKS(point) = oa_extend_from(MAX(floor_ticks, TICKS(last)), sample->values[OA_RAW_TIME],
				      UINT32_MAX);
	extend_counters(history, last, sample, point);
	oa_sample_get_context(generation, sample, &point->running);
	if (history->follows_loss || TICKS(point) - TICKS(last) > history->safe_ticks)
		point->flags |= PQ_RESULT_REPORTS_LOST;
	if (generation->has_clock_ratio &&
	    ((sample->header ^ history->last_header) & OA_REPORT_CLOCK_RATIO_MASK))
		point->flags |= PQ_RESULT_FREQUENCY_CHANGED;
	history->last_header = sample->header;
}

bool
history_add(struct history *history, const struct pq_kernel_reports *reports, uint64_t now_ticks)
{
	uint64_t floor_ticks = now_ticks + history->gpu->timestamp_hz - UINT32_MAX;

	if (!array_reserve(&history->points, reports->count))
		return false;
	/* The kernel does not say where the gap is: doubt all of this read, and the next report. */
	for (size_t i = 0; i < reports->count; i++) {
		struct oa_sample sample;

		oa_report_decode(history->gpu->platform.generation->stream_format,
				 reports->first + i * reports->stride_bytes, &sample);
		history->follows_loss |= reports->lost;
		add_sample(history, &sample, floor_ticks);
		history->follows_loss = false;
	}
	history->follows_loss |= reports->lost;
	return true;
}

/* How many points are earlier than @ticks. */
static size_t
count_before(const struct history *history, uint64_t ticks)
{
	size_t low = 0, high = history->points.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (TICKS(&history->points.items[middle]) < ticks)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
history_forget(struct history *history, uint64_t ticks)
{
	size_t count = count_before(history, ticks);

	/* By halves, so that moving the rest down costs little for each point. */
	if (count > history->points.count / 2)
		array_erase(&history->points, 0, count - 1);
	else if (history->points.count > MAX_POINTS)
		array_erase(&history->points, 0, MAX_POINTS / 4);
}

uint64_t
history_get_next_ticks(const struct history *history, uint64_t ticks)
{
	size_t index = count_before(history, ticks);

	return index < history->points.count ? TICKS(&history->points.items[index]) : UINT64_MAX;
}

/* The counters within the span from @before, as if they grew evenly. */
static void
interpolate(const struct history_point *before, uint64_t ticks, struct history_point *point)
{
	const struct history_point *after = before + 1;

	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		point->values[i] = before->values[i] +
				   scale_u64(after->values[i] - before->values[i],
					     ticks - TICKS(before), TICKS(after) - TICKS(before));
}

/* Where the charge starts, in the span from @first, and ends, in the span from @last. */
static void
find_ends(const struct history *history, const struct history_claim *claim,
	  const struct history_point *first, struct history_point *last,
	  struct history_point ends[2], bool *is_divided)
{
	if (claim->snapshots) {
		extend_counters(history, first, &claim->snapshots[0], &ends[0]);
		extend_counters(history, last, &claim->snapshots[1], &ends[1]);
		TICKS(&ends[0]) = claim->begin_ticks;
		TICKS(&ends[1]) = claim->end_ticks;
		return;
	}
	/* A span names one context, so it is all this batch's unless a neighbour shares it. */
	ends[0] = *first;
	ends[1] = last[1];
	if (first->charged_ticks > TICKS(first)) {
		interpolate(first, MIN(first->charged_ticks, claim->begin_ticks), &ends[0]);
		*is_divided = true;
	}
	if (claim->next_ticks < TICKS(&last[1])) {
		interpolate(last, claim->end_ticks, &ends[1]);
		*is_divided = true;
	}
	last->charged_ticks = TICKS(&ends[1]);
}

static void
add_spans(const struct history *history, const struct history_point *first,
	  const struct history_point *last, const struct history_point ends[2],
	  struct history_charge *charge)
{
	bool names_contexts = history->gpu->platform.generation->context_mask;

	/* The brackets run in the batch's context; the kernel may give it a new id in between. */
	for (const struct history_point *span = first; span <= last; span++) {
		const struct history_point *from = span == first ? &ends[0] : span;
		const struct history_point *to = span == last ? &ends[1] : span + 1;

		charge->flags |= span[1].flags;
		if (names_contexts && span->running == OA_NO_CONTEXT)
			continue;
		if (span->running != first->running && span->running != last->running) {
			charge->flags |= PQ_RESULT_PREEMPTED;
			continue;
		}
		for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
			charge->raw.values[i] += to->values[i] - from->values[i];
	}
	if (!names_contexts)
		charge->flags |= PQ_RESULT_SHARED_GPU;
	else if (first->running == OA_NO_CONTEXT || last->running == OA_NO_CONTEXT)
		charge->flags |= PQ_RESULT_REPORTS_LOST;
}

void
history_charge(struct history *history, const struct history_claim *claim,
	       struct history_charge *charge)
{
	/* Within one tick, a switch to the context comes before a bracket, and one away after. */
	size_t after_begin = count_before(history, claim->begin_ticks + 1);
	size_t after_end = MAX(count_before(history, claim->end_ticks), after_begin);

	*charge = (struct history_charge){ .context = OA_NO_CONTEXT };
	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		charge->raw.reasons[i] = history->masks[i] ? OA_KNOWN : OA_NOT_MEASURED;
	if (!after_begin || after_end == history->points.count) {
		charge->flags = PQ_RESULT_INCOMPLETE |
				(after_begin ? PQ_RESULT_TRUNCATED : PQ_RESULT_REPORTS_LOST);
		return;
	}

	struct history_point *first = &history->points.items[after_begin - 1];
	struct history_point *last = &history->points.items[after_end - 1];
	struct history_point ends[2];
	find_ends(history, claim, first, last, ends, &charge->is_divided);
	add_spans(history, first, last, ends, charge);
	charge->context = first->running;
}
