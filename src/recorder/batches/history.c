#include "recorder/batches/history.h"

#include <perfquery/result.h>

#include "oa-metrics/wrap.h"
#include "recorder/batches/stays.h"

/* 85 MiB, and well over a minute: the longest that a batch can take and still be counted whole. */
#define MAX_POINTS 131072

#define TICKS history_point_get_ticks

void
history_init(struct history *history, const struct oa_gpu *gpu)
{
	*history = (struct history){ 0 };
	pq_walker_init(&history->walker, gpu, gpu->platform.generation->stream_format, true);
}

void
history_release(struct history *history)
{
	free(history->points.items);
	free(history->owners.items);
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

	oa_report_decode(history->walker.format, run->block.first, &sample);
	*point = (struct history_point){ { run->end_ticks },
					 run->flags,
					 pq_run_is_long_gap(run),
					 sample.header & OA_REPORT_CONTEXT_SWITCH };
	memcpy(point->running, history->walker.running, sizeof(point->running));
	memcpy(last->running, run->contexts, sizeof(last->running));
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

	for (size_t i = history->owners.count; i--;) {
		if (history->owners.items[i].last_ticks < ticks)
			array_erase(&history->owners, i, 1);
	}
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

static struct history_owner *
find_owner(const struct history *history, uint32_t context)
{
	array_for_each(owner, &history->owners) {
		if (owner->context == context)
			return owner;
	}
	return NULL;
}

/* Without memory the context stays a stranger, and results are flagged for it. */
bool
history_note_owner(struct history *history, const struct history_claim *claim)
{
	size_t after = count_before(history, claim->begin_ticks + 1);

	if (!after || after == history->points.count)
		return after != history->points.count;

	const struct history_owner owner = {
		history->points.items[after - 1].running[claim->engine], claim->process,
		claim->end_ticks
	};
	struct history_owner *known = find_owner(history, owner.context);
	if (known)
		*known = owner;
	else if (owner.context < OA_UNKNOWN_CONTEXT && array_reserve(&history->owners, 1))
		history->owners.items[history->owners.count++] = owner;
	return true;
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
		ends[0].values[OA_RAW_TIME] = claim->begin_ticks;
		ends[1].values[OA_RAW_TIME] = claim->end_ticks;
		return;
	}
	/* A span names one context, so it is all this batch's unless a neighbour shares it. */
	ends[0] = *first;
	ends[1] = last[1];
	if (first->charged_ticks[claim->engine] > TICKS(first)) {
		interpolate(first, MIN(first->charged_ticks[claim->engine], claim->begin_ticks),
			    &ends[0]);
		*is_divided = true;
	}
	if (claim->next_ticks < TICKS(&last[1])) {
		interpolate(last, claim->end_ticks, &ends[1]);
		*is_divided = true;
	}
	last->charged_ticks[claim->engine] = TICKS(&ends[1]);
}

/* The counters count both engines. Where both ran, the span goes to the batch that asks first. */
static bool
take_span(const struct history *history, const struct history_claim *claim,
	  struct history_point *span, struct history_charge *charge)
{
	enum pq_oa_engine other = claim->engine == PQ_OA_RENDER ? PQ_OA_COMPUTE : PQ_OA_RENDER;

	if (span->running[other] != OA_NO_CONTEXT) {
		const struct history_owner *owner = find_owner(history, span->running[other]);

		if (owner && owner->process == claim->process)
			charge->is_divided = true;
		else
			charge->flags |= PQ_RESULT_SHARED_GPU;
	}
	span->is_charged[claim->engine] = !span->is_charged[other];
	return span->is_charged[claim->engine];
}

static void
add_spans(const struct history *history, const struct history_claim *claim,
	  struct history_point *first, const struct history_point *last,
	  const struct history_point ends[2], struct history_charge *charge)
{
	/* The brackets run in the batch's context. */
	const uint32_t own[] = { first->running[claim->engine], last->running[claim->engine] };
	bool names_contexts = history->walker.id_mask;
	struct stays strangers = { 0 };

	if (history->walker.reuses_ids)
		charge->flags |=
			stays_find_strangers(history->walker.gpu, claim, first, last, &strangers);
	for (struct history_point *span = first; span <= last; span++) {
		const struct history_point *from = span == first ? &ends[0] : span;
		const struct history_point *to = span == last ? &ends[1] : span + 1;
		uint32_t running = span->running[claim->engine];

		charge->flags |= span[1].flags;
		if (names_contexts && running == OA_UNKNOWN_CONTEXT)
			charge->flags |= PQ_RESULT_REPORTS_LOST;
		if (running == OA_NO_CONTEXT || span[1].is_left_out)
			continue;
		if (history->walker.reuses_ids ? stays_include(&strangers, span)
					       : running != own[0] && running != own[1]) {
			charge->flags |= PQ_RESULT_PREEMPTED;
			continue;
		}
		if (!take_span(history, claim, span, charge))
			continue;
		for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
			charge->raw.values[i] += to->values[i] - from->values[i];
	}
	if (!names_contexts)
		charge->flags |= PQ_RESULT_SHARED_GPU;
	else if (own[0] == OA_NO_CONTEXT || own[1] == OA_NO_CONTEXT)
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
	add_spans(history, claim, first, last, ends, charge);
	charge->context = first->running[claim->engine];
}
