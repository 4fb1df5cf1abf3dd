/* Merges landed snapshots with the stream's reports, and finishes queries. */
#include "oa-metrics/wrap.h"
#include "perfquery/oa/sampler.h"

/* Extended timestamps start here, so that they can be compared and are never 0. */
#define FIRST_TICKS (UINT64_C(1) << 48)

/* Reports come every 10 ms. After this long without one, a snapshot goes on, flagged. */
#define REPORT_PATIENCE_NS NS_PER_S

/* The kernel looks for new reports every 5 ms, so by now it has passed on all that were written. */
#define DELIVERY_NS (12 * NS_PER_MS)

#define ANCHOR_SLACK_NS (10 * NS_PER_S)
#define LINGER_NS (100 * NS_PER_MS)

static uint64_t
expected_ticks(struct pq_oa_unit *unit, uint64_t at_ns, uint64_t timestamp)
{
	if (!unit->anchor_ticks) {
		unit->anchor_ticks = FIRST_TICKS + (uint32_t)timestamp;
		unit->anchor_ns = at_ns;
	}
	return oa_project(unit->anchor_ticks, unit->anchor_ns, at_ns, unit->fold.gpu->timestamp_hz,
			  NS_PER_S);
}

/*
 * A filtered stream is silent while its context is idle, perhaps for several wraps of the
 * timestamp. The CPU's clock counts those: a report is no older than the read before.
 */
static void
keep_report(struct pq_oa_unit *unit, const uint8_t *bytes, uint64_t now_ns)
{
	struct pq_walker *walker = &unit->walker;
	uint32_t timestamp = pq_walker_read_ticks(walker, bytes);
	const struct pq_walker_bounds bounds = {
		expected_ticks(unit, unit->last_read_ns, timestamp) - UINT32_MAX / 2,
		expected_ticks(unit, now_ns + ANCHOR_SLACK_NS, timestamp),
	};
	struct pq_run run;

	if (!pq_walker_step(walker, bytes, 0, 1, &bounds, &run))
		return;

	struct pq_timed_sample *report = &unit->reports.items[unit->reports.count++];
	oa_report_decode(walker->format, bytes, &report->sample);
	report->ticks = walker->ticks;
	report->follows_loss = run.flags & PQ_RESULT_REPORTS_LOST;
	report->changes_frequency = run.flags & PQ_RESULT_FREQUENCY_CHANGED;
	report->names_running = walker->names_running;
	report->running = walker->running[PQ_OA_RENDER];
	report->has_compute = walker->running[PQ_OA_COMPUTE] != OA_NO_CONTEXT;
}

/* Returns whether the stream may hold more. */
static bool
read_reports(struct pq_oa_sampler *sampler, bool *saw_loss)
{
	struct pq_oa_unit *unit = sampler->unit;
	const struct oa_format *format = unit->fold.gpu->platform.generation->stream_format;
	struct pq_kernel_reports reports;

	array_erase(&unit->reports, 0, unit->report_head);
	unit->report_head = 0;
	if (!array_reserve(&unit->reports, PQ_OA_READ_BYTES / format->size_bytes))
		return false;

	int ret = sampler->device->kernel->read_stream(unit->fd, format, unit->read_buffer,
						       PQ_OA_READ_BYTES, &reports);
	if (ret && ret != -EAGAIN) {
		pq_log(sampler->device->context, PQ_LOG_WARNING, "the OA stream failed: %s",
		       strerror(-ret));
		unit->is_broken = true;
	}
	if (ret)
		return false;

	/* The gap may be anywhere in this drain. */
	*saw_loss |= reports.lost;
	if (*saw_loss)
		pq_walker_note_loss(&unit->walker, reports.count);

	uint64_t now_ns = monotonic_ns();
	for (size_t i = 0; i < reports.count; i++)
		keep_report(unit, reports.first + i * reports.stride_bytes, now_ns);
	return reports.lost || (reports.count + 2) * reports.stride_bytes > PQ_OA_READ_BYTES;
}

/* Folds the reports that precede @snapshot, or all of them. Returns the first one left. */
static const struct pq_timed_sample *
fold_reports(struct pq_oa_unit *unit, const struct pq_timed_sample *snapshot)
{
	for (; unit->report_head < unit->reports.count; unit->report_head++) {
		const struct pq_timed_sample *report = &unit->reports.items[unit->report_head];

		if (snapshot && !pq_fold_precedes(&unit->fold, report, snapshot))
			return report;
		pq_fold_add_report(&unit->fold, report);
	}
	return NULL;
}

/* With no report after the snapshot: whether to wait on for one, and else if some may be missing.
 */
static bool
awaits_report(const struct pq_oa_unit *unit, struct pq_oa_snapshot *snapshot, bool may_give_up,
	      bool *follows_loss)
{
	if (!snapshot->seen_ns)
		snapshot->seen_ns = monotonic_ns();
	*follows_loss =
		unit->is_broken || unit->fold.has_timer_reports || unit->walker.doubted_count;
	if (unit->is_broken || !may_give_up)
		return !unit->is_broken;
	return unit->fold.has_timer_reports
		       ? monotonic_ns() <= snapshot->seen_ns + REPORT_PATIENCE_NS
		       : unit->last_read_ns <= snapshot->seen_ns + DELIVERY_NS;
}

/* Returns false if the snapshot must wait for more reports. */
static bool
fold_snapshot(struct pq_oa_sampler *sampler, struct pq_oa_snapshot *snapshot,
	      uint64_t command_ticks, bool may_give_up)
{
	struct pq_oa_unit *unit = sampler->unit;
	const struct pq_device *device = sampler->device;
	struct pq_timed_sample timed;

	pq_snapshot_decode(device->gpu.platform.generation, pq_oa_snapshot_memory(snapshot),
			   &timed.sample);

	/* TIMESTAMP is wider than a report's, and tells how often that has wrapped. */
	uint64_t timestamp = timed.sample.values[OA_RAW_TIME];
	uint64_t expected = expected_ticks(unit, snapshot->not_before_ns, timestamp);
	if (unit->fold.last_snapshot.ticks)
		expected = unit->fold.last_snapshot.ticks +
			   scale_u64(command_ticks - unit->snapshot_command_ticks,
				     device->gpu.timestamp_hz, device->command_timestamp_hz);
	timed.follows_loss = false;
	timed.follows_pause = snapshot->control == PQ_CONTROL_LOAD || unit->fold.is_paused;
	timed.ticks = oa_extend_near(expected, timestamp, UINT32_MAX);

	const struct pq_timed_sample *later = fold_reports(unit, &timed);
	if (!later && pq_fold_needs_later_report(&unit->fold, &timed) &&
	    awaits_report(unit, snapshot, may_give_up, &timed.follows_loss))
		return false;
	timed.follows_loss |= later && later->follows_loss;
	if (unit->fold.last_snapshot.ticks &&
	    (uint64_t)llabs((int64_t)(timed.ticks - expected)) >
		    (expected - unit->fold.last_snapshot.ticks) / 4 +
			    10 * (uint64_t)unit->fold.skew_ticks)
		unit->fold.events.clock_errors++;
	pq_fold_add_snapshot(&unit->fold, &timed);
	unit->snapshot_command_ticks = command_ticks;
	unit->anchor_ticks = timed.ticks;
	unit->anchor_ns = snapshot->not_before_ns;
	return true;
}

void
pq_oa_check_hangs(struct pq_oa_sampler *sampler)
{
	uint32_t count = sampler->context_hangs;

	sampler->device->kernel->count_hangs(sampler->device, sampler->context, &count);
	sampler->hangs += count != sampler->context_hangs;
	sampler->context_hangs = count;
}

/*
 * After a hang the kernel may skip one batch, clear the context's counters and run the next. Both
 * snapshots then land. A reset takes far longer than one collection, so each asks once.
 */
static bool
spans_reset(struct pq_oa_sampler *sampler, const struct pq_oa_query *query, uint64_t end_batch)
{
	if (query->batch == end_batch)
		return false;
	if (!sampler->hangs_are_fresh)
		pq_oa_check_hangs(sampler);
	sampler->hangs_are_fresh = true;
	return query->hangs != sampler->hangs;
}

static void
start_query(struct pq_oa_sampler *sampler, const struct pq_oa_snapshot *snapshot)
{
	const struct pq_snapshot_slot *slot = pq_oa_snapshot_memory(snapshot);
	const struct pq_fold *fold = &sampler->unit->fold;
	struct pq_oa_query *query = snapshot->query;
	uint64_t *values = query->raw.values;

	query->batch = snapshot->batch;
	query->events = fold->events;
	query->uncounted_dispatches = sampler->dispatches.uncounted;
	query->lost_dispatches = sampler->dispatches.lost;
	if (snapshot->uses_unit)
		memcpy(values, fold->totals, sizeof(fold->totals));
	else
		values[OA_RAW_TIME] = sampler->command_ticks;
	if (query->base.set->linked.reads_registers) {
		memcpy(values + OA_RAW_PERFCNT, slot->perfcnt, sizeof(slot->perfcnt));
		memcpy(values + OA_RAW_STAT, slot->statistics, sizeof(slot->statistics));
		values[OA_RAW_STAT + OA_STAT_CS_INVOCATIONS] += sampler->dispatches.invocations;
	}
}

static void
subtract_registers(const struct oa_set *set, const struct pq_snapshot_slot *end,
		   uint64_t dispatched_invocations, struct oa_raw *raw)
{
	for (unsigned int i = 0; i < 2; i++) {
		uint64_t *value = &raw->values[OA_RAW_PERFCNT + i];

		*value = set->reads[OA_RAW_PERFCNT + i]
				 ? (end->perfcnt[i] - *value) & PQ_PERFCNT_MASK
				 : 0;
	}
	for (unsigned int i = 0; i < OA_STAT_COUNT; i++) {
		uint64_t *value = &raw->values[OA_RAW_STAT + i];
		bool is_read = set->reads[OA_RAW_STAT + i];
		uint64_t now = end->statistics[i] +
			       (i == OA_STAT_CS_INVOCATIONS ? dispatched_invocations : 0);
		/* A driver resets the stream-out counts, and a hang resets them all. */
		bool was_reset = is_read && now < *value;

		raw->reasons[OA_RAW_STAT + i] = was_reset ? OA_NEGATIVE : OA_KNOWN;
		*value = is_read && !was_reset ? now - *value : 0;
	}
}

static void
finish_query(struct pq_oa_sampler *sampler, const struct pq_oa_snapshot *snapshot)
{
	const struct pq_device *device = sampler->device;
	const struct pq_fold *fold = &sampler->unit->fold;
	struct pq_oa_query *query = snapshot->query;
	const struct oa_set *set = &query->base.set->linked;
	struct oa_raw *raw = &query->raw;
	uint32_t flags = pq_device_get_result_flags(device);

	if (snapshot->uses_unit) {
		flags |= pq_fold_subtract(fold, &query->events, raw);
	} else {
		raw->values[OA_RAW_TIME] =
			scale_u64(sampler->command_ticks - raw->values[OA_RAW_TIME],
				  device->gpu.timestamp_hz, device->command_timestamp_hz);
		oa_raw_mark(raw, OA_RAW_CLOCK, OA_RAW_STAT, OA_NOT_MEASURED);
	}

	/* Only the kernel can route signals to these. */
	if (snapshot->uses_unit && device->batches_control_oa)
		oa_raw_mark(raw, OA_RAW_B, OA_RAW_PERFCNT, OA_NOT_ROUTED);
	if (!device->gpu.platform.generation->has_perfcnt)
		oa_raw_mark(raw, OA_RAW_PERFCNT, OA_RAW_STAT, OA_NOT_MEASURED);
	if (set->reads_registers)
		subtract_registers(set, pq_oa_snapshot_memory(snapshot),
				   sampler->dispatches.invocations, raw);
	/* These count for everyone, and no report has them. */
	if ((flags & PQ_RESULT_PREEMPTED) &&
	    (set->reads[OA_RAW_PERFCNT] || set->reads[OA_RAW_PERFCNT + 1]))
		flags |= PQ_RESULT_SHARED_GPU;

	bool counts_gaps =
		!snapshot->uses_unit || !(fold->separates_contexts || device->batches_control_oa);
	if ((sampler->sink.flags & PQ_SINK_SEPARATE_BATCH) ||
	    (counts_gaps && query->batch != snapshot->batch))
		flags |= PQ_RESULT_SEPARATE_BATCH;
	query->lacks_dispatch =
		snapshot->uses_unit && query->uncounted_dispatches != sampler->dispatches.uncounted;
	if (query->lacks_dispatch || query->has_failed_step ||
	    query->lost_dispatches != sampler->dispatches.lost)
		flags |= PQ_RESULT_INCOMPLETE;
	query->flags = flags;
}

/* Returns false if the snapshot must wait for more reports. */
static bool
take_snapshot(struct pq_oa_sampler *sampler, struct pq_oa_snapshot *snapshot, bool may_give_up)
{
	const struct pq_snapshot_slot *slot = pq_oa_snapshot_memory(snapshot);
	uint64_t expected = sampler->command_ticks
				    ? oa_project(sampler->command_ticks, sampler->command_ticks_ns,
						 snapshot->not_before_ns,
						 sampler->device->command_timestamp_hz, NS_PER_S)
				    : FIRST_TICKS;
	uint64_t command_ticks = oa_extend_near(expected, slot->timestamp, OA_TIMESTAMP_MASK);

	if (snapshot->uses_unit && !fold_snapshot(sampler, snapshot, command_ticks, may_give_up))
		return false;
	sampler->command_ticks = command_ticks;
	sampler->command_ticks_ns = snapshot->not_before_ns;
	if (!snapshot->query)
		return true;
	if (!snapshot->is_end)
		start_query(sampler, snapshot);
	else if (spans_reset(sampler, snapshot->query, snapshot->batch))
		snapshot->query->error = -EIO;
	else
		finish_query(sampler, snapshot);
	return true;
}

static void
pop_oldest(struct pq_oa_sampler *sampler)
{
	const struct pq_oa_snapshot *snapshot = &sampler->queue.items[sampler->queue_head++];

	if (snapshot->query) {
		snapshot->query->pending--;
		if (snapshot->is_dropped)
			snapshot->query->error = -EIO;
	}
	if (snapshot->step)
		pq_oa_take_step(sampler, snapshot);
	/* So that this hang is not held against a later query. */
	if (snapshot->is_dropped)
		pq_oa_check_hangs(sampler);
	sampler->unit->pending_snapshots -= snapshot->uses_unit;
	/* The list always has room for every slot. */
	sampler->free_slots.items[sampler->free_slots.count++] = snapshot->slot;
	if (sampler->queue_head * 2 >= sampler->queue.count) {
		array_erase(&sampler->queue, 0, sampler->queue_head);
		sampler->queue_head = 0;
	}
}

static bool
has_landed(const struct pq_oa_snapshot *snapshot)
{
	return pq_snapshot_has_landed(pq_oa_snapshot_memory(snapshot), snapshot->id);
}

static bool
has_report(const struct pq_oa_snapshot *snapshot)
{
	return snapshot->uses_unit &&
	       pq_snapshot_has_begun(pq_oa_snapshot_memory(snapshot), snapshot->id);
}

/* Its marker is there, and so is all of its report. */
static bool
is_whole(const struct pq_oa_sampler *sampler, const struct pq_oa_snapshot *snapshot)
{
	return has_landed(snapshot) &&
	       !(snapshot->uses_unit &&
		 pq_snapshot_is_landing(sampler->device->gpu.platform.generation,
					pq_oa_snapshot_memory(snapshot), snapshot->id));
}

/* So that their waits for reports run side by side. */
static void
note_seen(struct pq_oa_sampler *sampler)
{
	size_t first = sampler->queue_head;
	struct pq_oa_snapshot *queue = sampler->queue.items;

	while (first < sampler->queue.count && queue[first].seen_ns)
		first++;

	size_t end = first;
	while (end < sampler->queue.count && has_landed(&queue[end]))
		end++;
	for (uint64_t now_ns = monotonic_ns(); first < end; first++)
		queue[first].seen_ns = now_ns;
}

/* The GPU wrote the slot, and the query was last touched frames ago: neither is in the cache. */
static void
prefetch(const struct pq_oa_sampler *sampler)
{
	enum {
		AHEAD = 3,
		LINE_BYTES = 64
	};

	if (sampler->queue_head + AHEAD >= sampler->queue.count)
		return;

	const struct pq_oa_snapshot *later = &sampler->queue.items[sampler->queue_head + AHEAD];
	const struct pq_snapshot_slot *slot = pq_oa_snapshot_memory(later);
	size_t report_bytes = sampler->device->gpu.platform.generation->query_format->size_bytes;

	__builtin_prefetch(&slot->landed_id);
	for (size_t i = 0; i < report_bytes; i += LINE_BYTES)
		__builtin_prefetch(slot->report + i);
	for (size_t i = 0; later->query && !later->is_end && i < sizeof(*later->query);
	     i += LINE_BYTES)
		__builtin_prefetch((const char *)later->query + i, 1);
}

/* Goes through the queue as far as the GPU and the reports read so far allow. */
static void
advance(struct pq_oa_sampler *sampler, uint64_t now_ns, bool may_give_up)
{
	struct pq_oa_snapshot *oldest;

	while ((oldest = pq_oa_oldest(sampler))) {
		prefetch(sampler);

		/* Snapshots run in order, so one that a later one has overtaken was skipped. */
		bool newest_landed = has_landed(&sampler->queue.items[sampler->queue.count - 1]);
		bool landed = has_landed(oldest);

		if (landed && !oldest->is_dropped && !is_whole(sampler, oldest))
			return;
		if (landed ? oldest->uses_unit && !has_report(oldest) : newest_landed)
			oldest->is_dropped = true;
		if (!oldest->is_dropped && !landed) {
			if (has_report(oldest))
				return;
			oldest->not_before_ns = now_ns;
			break;
		}
		if (!oldest->is_dropped && !take_snapshot(sampler, oldest, may_give_up))
			return;
		pop_oldest(sampler);
	}
	/* No pending snapshot had run when these reports were read. */
	if (sampler->unit->owner == sampler)
		fold_reports(sampler->unit, NULL);
}

void
pq_oa_collect(struct pq_oa_sampler *sampler)
{
	struct pq_oa_unit *unit = sampler->unit;
	uint64_t now_ns = monotonic_ns();
	bool reads = unit->owner == sampler && unit->fold.has_reports && !unit->is_broken;
	bool saw_loss = false;
	bool has_more;

	sampler->hangs_are_fresh = false;
	do {
		has_more = reads && read_reports(sampler, &saw_loss);
		advance(sampler, now_ns, !has_more);
	} while (has_more);
	if (reads && !unit->fold.has_timer_reports)
		note_seen(sampler);

	if (unit->owner != sampler)
		return;
	unit->last_read_ns = now_ns;
	if (unit->open_queries || unit->pending_snapshots)
		unit->last_used_ns = now_ns;
	else if (!sampler->has_thread || now_ns - unit->last_used_ns > LINGER_NS)
		pq_oa_unit_close(unit);
}

void
pq_oa_await_oldest(struct pq_oa_sampler *sampler, uint64_t timeout_ns)
{
	struct pq_oa_snapshot awaited = *pq_oa_oldest(sampler);

	pthread_mutex_unlock(&sampler->unit->lock);
	int ret = sampler->sink.wait(sampler->sink.user, &awaited.slot.buffer, timeout_ns);
	pthread_mutex_lock(&sampler->unit->lock);

	struct pq_oa_snapshot *oldest = pq_oa_oldest(sampler);
	if (ret != -ETIME && oldest && oldest->id == awaited.id && !is_whole(sampler, oldest))
		oldest->is_dropped = true;
}

void
pq_oa_settle(struct pq_oa_sampler *sampler, const struct pq_oa_query *query)
{
	/* The sink waits for a whole buffer, which later snapshots keep busy: look up in between.
	 */
	enum {
		FIRST_NAP_NS = 500000,
		LONGEST_NAP_NS = 20000000
	};
	uint64_t nap_ns = FIRST_NAP_NS;
	bool is_flushed = false;

	for (pq_oa_collect(sampler); query ? query->pending : pq_oa_oldest(sampler) != NULL;
	     pq_oa_collect(sampler)) {
		if (is_whole(sampler, pq_oa_oldest(sampler))) {
			pq_oa_unit_nap(sampler->unit);
		} else if (is_flushed) {
			pq_oa_await_oldest(sampler, nap_ns);
			nap_ns = MIN(nap_ns * 2, LONGEST_NAP_NS);
		} else {
			/* If this fails the snapshots never land, which the wait finds out. */
			pthread_mutex_unlock(&sampler->unit->lock);
			sampler->sink.flush(sampler->sink.user);
			pthread_mutex_lock(&sampler->unit->lock);
			is_flushed = true;
		}
	}
}
