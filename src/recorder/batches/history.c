#include "recorder/batches/history.h"

#include <perfquery/result.h>

#include "oa-metrics/wrap.h"

/* 85 MiB, and well over a minute: the longest that a batch can take and still be counted whole. */
#define MAX_POINTS 131072

#define TICKS(point) ((point)->values[OA_RAW_TIME])

void
history_init(struct history *history, const struct oa_gpu *gpu)
{
	*history = (struct history){ 0 };
	pq_walker_init(&history->walker, gpu, gpu->platform.generation->stream_format, true);
}

/* The counters of @sample, which was taken less than a wrap after @before. */
static void
extend_counters(const struct history *history, const struct history_point *before,
		const struct oa_sample *sample, struct history_point *point)
{
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++)
		point->values[i] = oa_extend_from(before->values[i], sample->values[i],
						  history->walker.masks[i]);
}

static void
add_point(struct history *history, const struct pq_run *run)
{
	struct history_point *point = &history->points.items[history->points.count];
	struct history_point none = { 0 }, *last = history->points.count++ ? point - 1 : &none;
	struct oa_sample sample;

	*point = (struct history_point){
		{ run->end_ticks }, history->walker.running, run->flags, pq_run_is_long_gap(run)
	};
	last->running = run->context;
	oa_report_decode(history->walker.format, run->block.first, &sample);
	extend_counters(history, last, &sample, point);
}

bool
history_add(struct history *history, const struct pq_kernel_reports *reports, uint64_t now_ticks)
{
	uint64_t ceiling_ticks = now_ticks + history->walker.gpu->timestamp_hz;
	const struct pq_walker_bounds bounds = { ceiling_ticks - UINT32_MAX, ceiling_ticks };
	bool has_room = array_reserve(&history->points, reports->count);
	struct pq_run run;

	if (reports->lost || !has_room)
		pq_walker_note_loss(&history->walker, reports->count);
	for (size_t i = 0; has_room && i < reports->count; i++) {
		if (pq_walker_step(&history->walker, reports->first + i * reports->stride_bytes, 0,
				   1, &bounds, &run))
			add_point(history, &run);
	}
	return has_room;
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
	bool names_contexts = history->walker.id_mask;

	/* The brackets run in the batch's context; the kernel may give it a new id in between. */
	for (const struct history_point *span = first; span <= last; span++) {
		const struct history_point *from = span == first ? &ends[0] : span;
		const struct history_point *to = span == last ? &ends[1] : span + 1;

		charge->flags |= span[1].flags;
		if (names_contexts && span->running == OA_UNKNOWN_CONTEXT)
			charge->flags |= PQ_RESULT_REPORTS_LOST;
		if (span->running == OA_NO_CONTEXT || span[1].is_left_out)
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
		charge->raw.reasons[i] = history->walker.masks[i] ? OA_KNOWN : OA_NOT_MEASURED;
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
