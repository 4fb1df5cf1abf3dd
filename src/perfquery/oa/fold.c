#include "perfquery/oa/fold.h"

#include <perfquery/result.h>

#include "oa-metrics/wrap.h"
#include "util/util.h"

/* A snapshot reads its registers over some microseconds, in which a report can fall. */
#define SKEW_NS 100000

void
pq_fold_init(struct pq_fold *fold, const struct oa_gpu *gpu, enum pq_fold_reports reports)
{
	const struct oa_generation *generation = gpu->platform.generation;
	bool has_reports = reports != PQ_FOLD_NO_REPORTS;

	*fold = (struct pq_fold){
		.gpu = gpu,
		.has_reports = has_reports,
		.has_timer_reports = reports == PQ_FOLD_ALL_REPORTS,
		.separates_contexts = has_reports && generation->scope != OA_SCOPE_GATED,
		.safe_ticks = oa_gpu_get_wrap_ticks(gpu),
		.skew_ticks = (int64_t)scale_u64(SKEW_NS, gpu->timestamp_hz, NS_PER_S),
		.running = OA_NO_CONTEXT,
	};
	oa_format_get_masks(generation->stream_format, fold->report_masks);
	oa_format_get_masks(generation->query_format, generation->scope == OA_SCOPE_CONTEXT
							      ? fold->private_masks
							      : fold->shared_masks);
	for (const struct oa_register_run *run = generation->global_registers; run->count; run++) {
		for (unsigned int i = run->raw; i < run->raw + run->count; i++) {
			fold->private_masks[i] = 0;
			fold->shared_masks[i] = has_reports ? UINT32_MAX : 0;
		}
	}
	fold->shared_masks[OA_RAW_TIME] = fold->private_masks[OA_RAW_TIME] = 0;
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++) {
		if (fold->shared_masks[i] && i < OA_RAW_B)
			fold->shared_a_end = i + 1;
		if (!fold->shared_masks[i] && !fold->private_masks[i])
			fold->reasons[i] =
				fold->report_masks[i] ? OA_NEEDS_PRIVILEGE : OA_NOT_MEASURED;
	}
}

bool
pq_fold_precedes(const struct pq_fold *fold, const struct pq_timed_sample *report,
		 const struct pq_timed_sample *snapshot)
{
	if (report->ticks != snapshot->ticks)
		return report->ticks < snapshot->ticks;
	/* The context runs at its snapshot, so within one tick a switch away must come after. */
	return !report->names_running ||
	       report->running ==
		       (snapshot->sample.context & fold->gpu->platform.generation->context_mask);
}

bool
pq_fold_needs_later_report(const struct pq_fold *fold, const struct pq_timed_sample *snapshot)
{
	if (fold->separates_contexts)
		return true;
	return fold->has_reports && fold->last_snapshot.ticks &&
	       snapshot->ticks > fold->last.ticks + fold->safe_ticks / 2;
}

static inline void
add_steps(struct pq_fold *restrict fold, const uint64_t *restrict values, size_t first, size_t end,
	  bool is_signed)
{
	for (size_t i = first; i < end; i++) {
		uint64_t mask = fold->shared_masks[i];
		uint64_t step = values[i] - fold->last.sample.values[i];

		fold->totals[i] +=
			is_signed ? (step & mask / 2) - (step & (mask ^ mask / 2)) : step & mask;
	}
}

/* With no timer reports in it, a long span can hide a wrap. */
static void
note_unseen_wraps(struct pq_fold *fold, uint64_t ticks)
{
	uint64_t clocks =
		scale_u64(ticks + 1, fold->gpu->max_frequency_hz, fold->gpu->timestamp_hz);

	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++) {
		uint64_t mask = fold->shared_masks[i];

		if (mask && clocks > mask / oa_gpu_get_max_rate(fold->gpu, i))
			fold->unseen_wraps[i] = ++fold->events.unseen_wraps;
	}
}

/* Adds the span from the last sample to @next. */
static void
add_span(struct pq_fold *fold, const struct pq_timed_sample *next)
{
	int64_t ticks = (int64_t)(next->ticks - fold->last.ticks);

	if (ticks > (int64_t)fold->safe_ticks && !fold->has_timer_reports)
		note_unseen_wraps(fold, ticks);
	else if (fold->has_reports &&
		 (ticks > (int64_t)fold->safe_ticks || ticks < -fold->skew_ticks))
		fold->events.losses++;
	fold->events.overlaps +=
		fold->last_report.has_compute && !(fold->has_guest && fold->guest_has_own_engine);
	fold->totals[OA_RAW_TIME] += ticks;

	/* A step back over so short a time is skew, not a wrap; the next span returns it. */
	if (ticks < fold->skew_ticks) {
		add_steps(fold, next->sample.values, 0, fold->shared_a_end, true);
		add_steps(fold, next->sample.values, OA_RAW_B, OA_REPORT_RAW_COUNT, true);
	} else {
		add_steps(fold, next->sample.values, 0, OA_REPORT_RAW_COUNT, false);
	}
}

static bool
is_ours(const struct pq_fold *fold)
{
	return !fold->separates_contexts || fold->running == fold->context;
}

void
pq_fold_begin_guest(struct pq_fold *fold, bool has_own_engine)
{
	fold->has_guest = true;
	fold->guest_has_own_engine = has_own_engine;
	fold->guest_ticks = 0;
}

void
pq_fold_end_guest(struct pq_fold *fold)
{
	fold->has_guest = false;
}

/* From the last report to @next. A filtered stream has no timer reports in it. */
static void
add_guests_span(struct pq_fold *fold, const struct pq_timed_sample *next)
{
	const struct pq_timed_sample *last = &fold->last_report;
	uint64_t ticks = next->ticks - last->ticks;
	uint64_t clocks =
		scale_u64(ticks + 1, fold->gpu->max_frequency_hz, fold->gpu->timestamp_hz);

	if (!(fold->guest_has_own_engine ? last->has_compute : fold->has_stranger))
		return;
	fold->events.overlaps += last->has_compute && fold->has_stranger;
	fold->guest_ticks += ticks;
	fold->totals[OA_RAW_TIME] += ticks;
	/* The wraps of the per-context unit go by the context's own time. */
	fold->snapshot_time_ticks += ticks;
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++) {
		uint64_t mask = fold->report_masks[i];

		fold->totals[i] += (next->sample.values[i] - last->sample.values[i]) & mask;
		if (mask && ticks > fold->safe_ticks &&
		    clocks > mask / oa_gpu_get_max_rate(fold->gpu, i))
			fold->unseen_wraps[i] = ++fold->events.unseen_wraps;
	}
}

static void
note_conditions(struct pq_fold *fold, const struct pq_timed_sample *report)
{
	const struct oa_generation *generation = fold->gpu->platform.generation;
	uint32_t header = report->sample.header;

	fold->events.losses += report->follows_loss;
	/* The kernel hides the ids of other contexts, but leaves their valid bit. */
	if (report->names_running) {
		fold->has_stranger = (header & generation->context_valid_bit) && !is_ours(fold);
		fold->events.foreign_runs +=
			fold->has_stranger && (!fold->has_guest || fold->guest_has_own_engine);
	}
	fold->events.frequency_changes += report->changes_frequency;
}

void
pq_fold_add_report(struct pq_fold *fold, const struct pq_timed_sample *report)
{
	/* Where no one waits for reports, a snapshot may have overtaken this one. */
	if (fold->is_paused || (!fold->separates_contexts && report->ticks <= fold->last.ticks))
		return;

	if (fold->last_snapshot.ticks && is_ours(fold)) {
		add_span(fold, report);
		fold->has_estimates = fold->has_timer_reports;
		for (unsigned int i = 0; fold->ran_since_report && i < OA_REPORT_RAW_COUNT; i++)
			fold->estimates[i] +=
				(report->sample.values[i] - fold->last_report.sample.values[i]) &
				fold->report_masks[i];
	} else if (fold->has_guest) {
		add_guests_span(fold, report);
	}
	if (report->names_running)
		fold->running = report->running;
	note_conditions(fold, report);
	fold->ran_since_report = is_ours(fold) && fold->has_timer_reports;
	fold->last = fold->last_report = *report;
}

/*
 * The per-context unit writes no reports, but the global one counts the same events. Its totals
 * are off by at most a sampling period, which is enough to tell how often a counter wrapped.
 */
static void
add_private_counters(struct pq_fold *restrict fold, const struct pq_timed_sample *restrict snapshot)
{
	const uint64_t *before = fold->last_snapshot.sample.values;
	const uint64_t *after = snapshot->sample.values;
	uint64_t ticks = fold->totals[OA_RAW_TIME] - fold->snapshot_time_ticks;

	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		fold->totals[i] += (after[i] - before[i]) & fold->private_masks[i];
	if (!fold->has_estimates && ticks <= fold->safe_ticks)
		return;

	uint64_t clocks =
		scale_u64(ticks + 1, fold->gpu->max_frequency_hz, fold->gpu->timestamp_hz);
	if (clocks <= fold->private_masks[OA_RAW_CLOCK])
		clocks = (after[OA_RAW_CLOCK] - before[OA_RAW_CLOCK]) &
			 fold->private_masks[OA_RAW_CLOCK];
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++) {
		uint64_t mask = fold->private_masks[i];
		uint64_t delta = (after[i] - before[i]) & mask;

		if (!mask)
			continue;
		if (fold->estimates[i] > delta)
			fold->totals[i] += (fold->estimates[i] - delta + mask / 2) & ~mask;
		if (!fold->has_timer_reports && ticks > fold->safe_ticks &&
		    clocks > mask / oa_gpu_get_max_rate(fold->gpu, i))
			fold->unseen_wraps[i] = ++fold->events.unseen_wraps;
	}
}

void
pq_fold_add_snapshot(struct pq_fold *fold, const struct pq_timed_sample *snapshot)
{
	const struct oa_generation *generation = fold->gpu->platform.generation;

	if (fold->last_snapshot.ticks && !snapshot->follows_pause) {
		/* If no report said that the context came back, part of this span may be others'.
		 */
		fold->events.losses += snapshot->follows_loss || !is_ours(fold);
		add_span(fold, snapshot);
		if (generation->scope == OA_SCOPE_CONTEXT)
			add_private_counters(fold, snapshot);
	}
	if (generation->scope == OA_SCOPE_CONTEXT) {
		if (fold->has_estimates)
			memset(fold->estimates, 0, sizeof(fold->estimates));
		fold->has_estimates = false;
		fold->last_snapshot = *snapshot;
	}
	fold->last_snapshot.ticks = snapshot->ticks;
	fold->snapshot_time_ticks = fold->totals[OA_RAW_TIME];
	fold->context = fold->running = snapshot->sample.context & generation->context_mask;
	fold->is_paused = false;
	fold->last = *snapshot;
}

uint32_t
pq_fold_subtract(const struct pq_fold *restrict fold, const struct pq_fold_events *then,
		 struct oa_raw *restrict raw)
{
	const struct pq_fold_events *now = &fold->events;

	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		raw->values[i] = fold->totals[i] - raw->values[i];
	memcpy(raw->reasons, fold->reasons, sizeof(fold->reasons));
	for (unsigned int i = 0; now->unseen_wraps != then->unseen_wraps && i < OA_REPORT_RAW_COUNT;
	     i++) {
		if (fold->unseen_wraps[i] > then->unseen_wraps)
			raw->reasons[i] = OA_MAY_HAVE_WRAPPED;
	}
	return (now->losses != then->losses ? PQ_RESULT_REPORTS_LOST : 0) |
	       (now->clock_errors != then->clock_errors ? PQ_RESULT_IMPLAUSIBLE : 0) |
	       (now->foreign_runs != then->foreign_runs ? PQ_RESULT_PREEMPTED : 0) |
	       (now->overlaps != then->overlaps ? PQ_RESULT_SHARED_GPU : 0) |
	       (now->frequency_changes != then->frequency_changes ? PQ_RESULT_FREQUENCY_CHANGED
								  : 0);
}
