/* Turns what the brackets of one batch wrote into its times and counts. */
#include "oa-metrics/wrap.h"
#include "recorder/batches/pending.h"

/* The most that the clocks' correlation should be off, and what it usually stays within. */
#define TOLERANCE_NS 1000000
#define SLACK_NS 50000

/* The part of the time @between the brackets that the context's clock ran; 0 if it does not tell.
 */
static uint64_t
get_running_time(const struct tracker *tracker, const struct bracket_finished *finished,
		 uint64_t between)
{
	uint64_t hz = pq_device_get_context_hz(tracker->options.device);
	uint64_t running_ns =
		scale_u64(finished->context_ticks[1] - finished->context_ticks[0], NS_PER_S, hz);
	uint64_t whole_ns =
		scale_u64(finished->ticks[1] - finished->ticks[0], NS_PER_S, tracker->clock.hz);
	bool may_have_wrapped = whole_ns >= scale_u64(UINT32_MAX, NS_PER_S, hz);

	if (may_have_wrapped || !whole_ns || running_ns > whole_ns + whole_ns / 1000 + SLACK_NS)
		return 0;
	/* Both are by the GPU's crystal, so their ratio has no drift. */
	return (uint64_t)((double)between * (double)MIN(running_ns, whole_ns) / (double)whole_ns);
}

/* A batch ran between its submission and its retirement, whatever error the correlation has. */
static void
place_brackets(const struct tracker *tracker, const uint64_t ticks[2],
	       struct pq_batch_record *record)
{
	uint64_t started_ns = pq_clock_to_cpu_ns(&tracker->clock, ticks[0]);
	uint64_t room_ns = record->retired_ns - record->submitted_ns;
	uint64_t span_ns = scale_u64(ticks[1] - ticks[0], NS_PER_S, tracker->clock.hz);

	/* A short batch is timed better by the GPU's clock alone than by two correlations. */
	if (span_ns > 100 * NS_PER_MS)
		span_ns = pq_clock_to_cpu_ns(&tracker->clock, ticks[1]) - started_ns;
	if (span_ns > room_ns + TOLERANCE_NS)
		record->flags |= PQ_RESULT_IMPLAUSIBLE;
	span_ns = MIN(span_ns, room_ns);
	record->started_ns =
		MIN(MAX(started_ns, record->submitted_ns), record->retired_ns - span_ns);
	record->finished_ns = record->started_ns + span_ns;
	if (MAX(started_ns, record->started_ns) - MIN(started_ns, record->started_ns) >
	    TOLERANCE_NS)
		record->flags |= PQ_RESULT_ESTIMATED;
}

/*
 * An idle GPU runs the opening bracket at once, and then waits for the CPU to submit the batch,
 * and perhaps again for the closing bracket. This takes those waits out as far as they are known.
 */
static void
set_times(const struct tracker *tracker, const struct bracket_finished *finished,
	  struct pq_batch_record *record)
{
	const struct bracket_calls *calls = &finished->calls;

	place_brackets(tracker, finished->ticks, record);

	uint64_t opened_ns = record->started_ns, closed_ns = record->finished_ns;
	uint64_t running_ns = record->running_ns =
		get_running_time(tracker, finished, closed_ns - opened_ns);
	if (!running_ns) {
		if (calls->entered_ns > opened_ns + SLACK_NS)
			record->started_ns = MIN(calls->entered_ns - SLACK_NS, closed_ns);
		if (opened_ns < calls->closed_ns + SLACK_NS)
			record->flags |= PQ_RESULT_ESTIMATED;
		return;
	}

	uint64_t latest_ns = closed_ns - running_ns;
	if (latest_ns <= MAX(calls->closed_ns, opened_ns) + SLACK_NS) {
		record->started_ns = MAX(MIN(latest_ns, calls->returned_ns + SLACK_NS), opened_ns);
		record->finished_ns = record->started_ns + running_ns;
	} else {
		record->flags |= PQ_RESULT_PREEMPTED;
	}
}

/* From Gen12 on, a snapshot cannot read the global counters. Returns whether there are samples. */
static bool
read_span(const struct tracker *tracker, const struct bracket_finished *finished,
	  struct bracket_span *span)
{
	const struct oa_generation *generation = tracker->options.device->gpu.platform.generation;
	bool has_snapshots = generation->scope != OA_SCOPE_CONTEXT;

	for (size_t i = 0; i < 2; i++) {
		span->ticks[i] = tracker_to_report_ticks(tracker, finished->ticks[i]);
		if (!has_snapshots)
			continue;
		oa_report_decode(generation->query_format, finished->snapshots[i].report,
				 &span->samples[i]);
		span->ticks[i] = oa_extend_near(span->ticks[i],
						span->samples[i].values[OA_RAW_TIME], UINT32_MAX);
	}
	return has_snapshots;
}

bool
tracker_note_span(struct tracker *tracker, const struct pending_batch *batch)
{
	struct bracket_span span, *spans;

	if (batch->record.gap || !tracker_divides_overlaps(tracker, batch) ||
	    !read_span(tracker, batch->finished, &span))
		return true;
	if (!array_reserve(&tracker->spans, 1))
		return false;

	size_t at = tracker->spans.count++;
	for (spans = tracker->spans.items; at && spans[at - 1].ticks[1] > span.ticks[1]; at--)
		spans[at] = spans[at - 1];
	spans[at] = span;
	return true;
}

/* Takes out of @charge what @other has of it, which is a part of @rest. That then ends before it.
 */
static void
leave_out(struct tracker *tracker, const struct bracket_span *other, struct bracket_span *rest,
	  struct history_charge *charge)
{
	const struct bracket_span *first = other->ticks[0] > rest->ticks[0] ? other : rest;
	const struct bracket_span *last = other->ticks[1] < rest->ticks[1] ? other : rest;
	const struct oa_sample samples[2] = { first->samples[0], last->samples[1] };
	const struct history_claim claim = { first->ticks[0], last->ticks[1], UINT64_MAX, samples };
	struct history_charge shared;

	if (claim.begin_ticks >= claim.end_ticks)
		return;
	history_charge(&tracker->history, &claim, &shared);
	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		charge->raw.values[i] -= MIN(shared.raw.values[i], charge->raw.values[i]);
	charge->flags |= PQ_RESULT_PREEMPTED;
	rest->ticks[1] = claim.begin_ticks;
	rest->samples[1] = samples[0];
}

/* The claim points into @span. */
static struct history_claim
make_claim(const struct tracker *tracker, const struct pending_batch *batch,
	   struct bracket_span *span)
{
	bool has_snapshots = read_span(tracker, batch->finished, span);

	return (struct history_claim){
		.begin_ticks = span->ticks[0],
		.end_ticks = span->ticks[1],
		.next_ticks = UINT64_MAX,
		.snapshots = has_snapshots ? span->samples : NULL,
		.running_ticks =
			get_running_time(tracker, batch->finished, span->ticks[1] - span->ticks[0]),
		.engine = batch->record.engine_class == PQ_ENGINE_COMPUTE ? PQ_OA_COMPUTE
									  : PQ_OA_RENDER,
		.process = batch->record.process,
	};
}

void
tracker_tell_owner(struct tracker *tracker, struct pending_batch *batch)
{
	struct bracket_span span;

	if (batch->has_told_owner || !batch->finished || batch->record.gap ||
	    !tracker->options.device->gpu.compute_engine_count ||
	    !tracker_uses_history(tracker, batch))
		return;

	const struct history_claim claim = make_claim(tracker, batch, &span);
	batch->has_told_owner = history_note_owner(&tracker->history, &claim);
}

static void
charge_from_history(struct tracker *tracker, const struct pending_batch *batch,
		    const struct pending_batch *next, struct history_charge *charge)
{
	struct bracket_span span;
	struct history_claim claim = make_claim(tracker, batch, &span);

	if (next)
		claim.next_ticks = tracker_to_report_ticks(tracker, next->finished->ticks[0]);
	history_charge(&tracker->history, &claim, charge);
	for (size_t i = tracker->spans.count;
	     i-- && tracker->spans.items[i].ticks[1] > span.ticks[0];) {
		if (tracker->spans.items[i].ticks[1] < claim.end_ticks)
			leave_out(tracker, &tracker->spans.items[i], &span, charge);
	}
}

static void
add_registers(const struct tracker *tracker, const struct pq_snapshot_slot slots[2],
	      struct history_charge *charge)
{
	const struct oa_set *set = &tracker->options.set->linked;
	struct oa_raw *raw = &charge->raw;

	for (unsigned int i = 0; i < OA_STAT_COUNT; i++) {
		/* A driver resets the stream-out counts, and a hang resets them all. */
		if (set->reads[OA_RAW_STAT + i] && slots[1].statistics[i] < slots[0].statistics[i])
			raw->reasons[OA_RAW_STAT + i] = OA_NEGATIVE;
		else if (set->reads[OA_RAW_STAT + i])
			raw->values[OA_RAW_STAT + i] =
				slots[1].statistics[i] - slots[0].statistics[i];
	}
	for (unsigned int i = 0; i < 2; i++) {
		if (!tracker->options.device->gpu.platform.generation->has_perfcnt)
			raw->reasons[OA_RAW_PERFCNT + i] = OA_NOT_MEASURED;
		else if (tracker->mode != BRACKET_MARKERS)
			raw->reasons[OA_RAW_PERFCNT + i] = OA_NEEDS_PRIVILEGE;
		else if (set->reads[OA_RAW_PERFCNT + i])
			raw->values[OA_RAW_PERFCNT + i] =
				(slots[1].perfcnt[i] - slots[0].perfcnt[i]) & PQ_PERFCNT_MASK;
		/* These count for everyone, and no report has them. */
		if (raw->values[OA_RAW_PERFCNT + i] && (charge->flags & PQ_RESULT_PREEMPTED))
			charge->flags |= PQ_RESULT_SHARED_GPU;
	}
}

/*
 * The per-context unit stops with its context, but the time in its reports runs on: while others
 * have the engine, and while that waits for the CPU between the brackets.
 */
static void
leave_out_absence(const struct tracker *tracker, const struct bracket_finished *finished,
		  struct oa_raw *raw)
{
	uint64_t between =
		tracker_to_report_ticks(tracker, finished->ticks[1] - finished->ticks[0]);
	uint64_t running = get_running_time(tracker, finished, between);

	/* It is less only if the program could read switch reports, and has left that out. */
	if (running && raw->values[OA_RAW_TIME] >= between)
		raw->values[OA_RAW_TIME] -= between - running;
}

/* False if the layer sent no counts. */
static bool
get_counts(struct tracker *tracker, const struct pending_batch *batch,
	   const struct pending_batch *next, uint64_t gpu_ns, struct history_charge *charge)
{
	const struct bracket_finished *finished = batch->finished;
	size_t size_bytes = batch->finished_bytes - offsetof(struct bracket_finished, snapshots);
	bool is_compute = batch->record.engine_class == PQ_ENGINE_COMPUTE;

	*charge = (struct history_charge){ .context = OA_NO_CONTEXT };
	if (tracker->mode == BRACKET_QUERIES) {
		charge->raw = finished->query.raw;
		charge->flags = finished->query.flags;
		for (size_t i = 0; i < OA_RAW_COUNT; i++)
			charge->raw.reasons[i] = MIN(charge->raw.reasons[i], OA_NOT_MEASURED);
		leave_out_absence(tracker, finished, &charge->raw);
		return size_bytes >=
		       sizeof(finished->query.flags) + sizeof(finished->query.raw.values);
	}
	if (size_bytes < sizeof(finished->snapshots) && !is_compute)
		return false;
	if (tracker->mode == BRACKET_MARKERS) {
		charge_from_history(tracker, batch, next, charge);
	} else {
		charge->raw.values[OA_RAW_TIME] =
			scale_u64(gpu_ns, tracker->options.device->gpu.timestamp_hz, NS_PER_S);
		oa_raw_mark(&charge->raw, OA_RAW_CLOCK, OA_RAW_PERFCNT, OA_NEEDS_PRIVILEGE);
	}
	/* A compute engine has no other statistics, and its snapshots are zeros. */
	add_registers(tracker, finished->snapshots, charge);
	if (is_compute)
		charge->raw.values[OA_RAW_STAT + OA_STAT_CS_INVOCATIONS] =
			finished->invocations[1] - finished->invocations[0];
	return true;
}

/* The OA unit does not see the copy and video engines. */
static bool
may_have_counts(const struct pending_batch *batch, enum pq_batch_gap gap)
{
	const struct bracket_finished *finished = batch->finished;
	uint8_t engine = batch->record.engine_class;

	if (engine != PQ_ENGINE_RENDER && engine != PQ_ENGINE_COMPUTE)
		return engine == PQ_ENGINE_UNKNOWN;
	return gap || finished->mode != BRACKET_TIMES ||
	       finished->invocations[0] != finished->invocations[1] ||
	       finished->vertices[0] != finished->vertices[1];
}

void
tracker_charge(struct tracker *tracker, const struct pending_batch *batch,
	       const struct pending_batch *next, struct tracked_batch *out)
{
	uint32_t flags = pq_device_get_result_flags(tracker->options.device);
	struct history_charge charge;

	*out = (struct tracked_batch){ .record = batch->record, .context_id = OA_NO_CONTEXT };
	if (!batch->finished)
		out->record.gap = PQ_BATCH_NOT_COLLECTED;
	if (out->record.gap == PQ_BATCH_NOT_COLLECTED)
		flags |= PQ_RESULT_TRUNCATED;
	else
		flags |= out->record.gap ? PQ_RESULT_INCOMPLETE : PQ_RESULT_SEPARATE_BATCH;
	out->record.flags = flags;
	if (!out->record.gap)
		set_times(tracker, batch->finished, &out->record);

	if (!tracker->options.set || !may_have_counts(batch, out->record.gap))
		return;
	if (out->record.gap ||
	    !get_counts(tracker, batch, next, pq_batch_record_get_gpu_ns(&out->record), &charge)) {
		out->is_uncounted = true;
		out->needs_privilege = !out->record.gap && batch->finished->mode == BRACKET_TIMES;
		return;
	}
	/* It ran in a gap of the stream. Its counts are unknown, not 0. */
	if (!charge.raw.values[OA_RAW_TIME] &&
	    (charge.flags & (PQ_RESULT_REPORTS_LOST | PQ_RESULT_INCOMPLETE))) {
		out->record.flags |= charge.flags | PQ_RESULT_INCOMPLETE;
		return;
	}
	pq_result_set_raw(tracker->result, &charge.raw, charge.flags | flags);
	out->result = tracker->result;
	out->context_id = charge.context;
	out->is_divided = charge.is_divided;
}
