#include "oa-metrics/wrap.h"
#include "perfquery/oa/open.h"
#include "perfquery/procfs.h"
#include "recorder/batches/pending.h"

/* Far more than the layer lets be in flight, unless the program forges messages. */
#define MAX_PENDING 65536

#define CLOCK_PERIOD_NS (100 * NS_PER_MS)

/* How often to look for processes that have died, and how much more past to keep than is needed. */
#define CHECK_PERIOD_NS NS_PER_S
#define MARGIN_NS NS_PER_S

static int
read_clock(struct tracker *tracker)
{
	struct pq_clock_point point;

	int ret = pq_clock_correlate(tracker->options.device, &point);
	tracker->clock_read_ns = monotonic_ns();
	if (!ret && !pq_clock_add(&tracker->clock, point))
		ret = -ENOMEM;
	return ret;
}

static enum bracket_mode
choose_mode(const struct tracker_options *options)
{
	struct pq_device *device = options->device;
	uint64_t id;

	if (!options->set)
		return BRACKET_TIMES;
	if (options->has_stream)
		return BRACKET_MARKERS;
	if (!options->set->linked.uuid[0])
		return BRACKET_REGISTERS;

	/* Opening the stream has already said so if the set cannot be loaded. */
	if (pq_oa_find_config(device, options->set, &id))
		return BRACKET_REGISTERS;
	if (device->gpu.platform.generation->scope != OA_SCOPE_GLOBAL)
		return BRACKET_QUERIES;
	pq_oa_explain_open(device, options->set, -EACCES);
	return BRACKET_REGISTERS;
}

int
tracker_create(const struct tracker_options *options, struct capture_settings *settings,
	       struct tracker **out)
{
	struct pq_device *device = options->device;
	struct tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return pq_fail_memory(device->context);
	tracker->options = *options;
	tracker->mode = choose_mode(options);
	tracker->clock.hz = device->command_timestamp_hz;
	history_init(&tracker->history, &device->gpu);

	int ret = read_clock(tracker);
	if (ret)
		pq_log(device->context, PQ_LOG_ERROR, "cannot read the GPU's clock: %s",
		       strerror(-ret));
	else if (options->set)
		ret = pq_result_create(options->set, &tracker->result);
	if (ret) {
		tracker_destroy(tracker);
		return ret;
	}
	settings->flags |= CAPTURE_BRACKETS;
	settings->bracket_mode = tracker->mode;
	memcpy(settings->pci_address, device->pci_address, sizeof(settings->pci_address));
	snprintf(settings->batch_set, sizeof(settings->batch_set), "%s",
		 options->set ? options->set->info.name : "");
	*out = tracker;
	return 0;
}

static uint64_t
report_ticks_at(const struct tracker *tracker, uint64_t cpu_ns)
{
	return tracker_to_report_ticks(tracker, pq_clock_to_ticks(&tracker->clock, cpu_ns));
}

bool
tracker_add_reports(struct tracker *tracker, const struct pq_kernel_reports *reports)
{
	return tracker->mode != BRACKET_MARKERS ||
	       history_add(&tracker->history, reports, report_ticks_at(tracker, monotonic_ns()));
}

/* Adds the batch if it is new. NULL if memory ran out. */
static struct pending_batch *
find_batch(struct tracker *tracker, const struct pq_batch_record *record)
{
	size_t index = tracker->pending.count;

	/* The list is in order of submission, which the layer makes unique in a process. */
	for (;
	     index && tracker->pending.items[index - 1].record.submitted_ns >= record->submitted_ns;
	     index--) {
		struct pending_batch *known = &tracker->pending.items[index - 1];

		if (known->record.submitted_ns == record->submitted_ns &&
		    known->record.process == record->process)
			return known;
	}
	if (tracker->pending.count == MAX_PENDING || !array_reserve(&tracker->pending, 1))
		return NULL;

	struct pending_batch *batch = &tracker->pending.items[index];
	memmove(batch + 1, batch, (tracker->pending.count++ - index) * sizeof(*batch));
	*batch = (struct pending_batch){ .record = *record };
	return batch;
}

static bool
note_finish(struct tracker *tracker, struct pending_batch *batch, const struct pq_record *record)
{
	struct bracket_finished *finished;

	if (batch->finished || record->size_bytes < offsetof(struct bracket_finished, snapshots))
		return true;
	finished = calloc(1, sizeof(*finished));
	if (!finished)
		return false;
	batch->finished_bytes = MIN(record->size_bytes, sizeof(*finished));
	memcpy(finished, record->data, batch->finished_bytes);
	finished->ticks[0] =
		oa_extend_near(pq_clock_to_ticks(&tracker->clock, finished->batch.submitted_ns),
			       finished->ticks[0], OA_TIMESTAMP_MASK);
	finished->ticks[1] =
		oa_extend_from(finished->ticks[0], finished->ticks[1], OA_TIMESTAMP_MASK);
	batch->finished = finished;
	batch->record = finished->batch;
	return tracker_note_span(tracker, batch);
}

bool
tracker_add_record(struct tracker *tracker, const struct pq_record *record)
{
	const struct pq_batch_record *message = record->data;

	if (record->type < BRACKET_SUBMITTING || record->type > BRACKET_FINISHED ||
	    record->size_bytes < sizeof(*message) || message->gap >= PQ_BATCH_GAP_COUNT)
		return true;

	struct pending_batch *batch = find_batch(tracker, message);
	if (!batch)
		return false;
	batch->is_handed_over |= record->type == BRACKET_REFUSED;
	batch->is_announced |= record->type == BRACKET_SUBMITTING;
	return record->type != BRACKET_FINISHED || note_finish(tracker, batch, record);
}

static bool
is_in_flight(const struct pending_batch *batch)
{
	return !batch->finished && !batch->record.gap && !batch->is_handed_over &&
	       !batch->is_abandoned;
}

static bool
is_alive(uint32_t process)
{
	return (pid_t)process > 0 && !pq_process_is_gone((pid_t)process);
}

static const struct pending_batch *
find_next(const struct tracker *tracker, const struct pending_batch *batch)
{
	const struct pending_batch *end = tracker->pending.items + tracker->pending.count;

	for (const struct pending_batch *next = batch + 1; next < end; next++) {
		if (next->record.process == batch->record.process &&
		    next->record.context == batch->record.context &&
		    next->record.engine_class == batch->record.engine_class &&
		    !next->is_handed_over)
			return next;
	}
	return NULL;
}

/*
 * A batch that closed between this one's brackets, or ran beside it on the other engine, is heard
 * of soon after it, unless it is lost.
 */
static bool
awaits_overlap(const struct tracker *tracker, const struct pending_batch *batch)
{
	bool divides = tracker_divides_overlaps(tracker, batch);
	uint64_t until_ns = divides ? batch->finished->calls.closed_ns : batch->record.retired_ns;

	if ((!divides && !tracker->options.device->gpu.compute_engine_count) ||
	    tracker->polled_ns > batch->record.retired_ns + MARGIN_NS)
		return false;
	array_for_each(other, &tracker->pending) {
		if (other->record.submitted_ns > until_ns)
			break;
		if (is_in_flight(other) && tracker_uses_history(tracker, other) &&
		    (divides || other->record.engine_class != batch->record.engine_class))
			return true;
	}
	return false;
}

/* A batch waits for the report after it, and for the next batch if that may precede the report. */
static bool
is_complete(const struct tracker *tracker, const struct pending_batch *batch,
	    const struct pending_batch *next)
{
	if (!batch->finished || batch->record.gap)
		return !is_in_flight(batch);
	if (tracker->clock_read_ns < batch->record.retired_ns)
		return false;
	if (!tracker_uses_history(tracker, batch))
		return true;
	if (history_get_next_ticks(&tracker->history,
				   tracker_to_report_ticks(tracker, batch->finished->ticks[1])) >
	    tracker->settled_ticks)
		return false;
	return (!next || !is_in_flight(next)) && !awaits_overlap(tracker, batch);
}

static void
hand_over(struct tracker *tracker, bool is_last)
{
	size_t kept = 0;

	array_for_each(batch, &tracker->pending)
		tracker_tell_owner(tracker, batch);
	array_for_each(batch, &tracker->pending) {
		const struct pending_batch *next = batch->finished && !batch->is_handed_over
							   ? find_next(tracker, batch)
							   : NULL;
		struct tracked_batch tracked;

		if (!batch->is_handed_over && (is_last || is_complete(tracker, batch, next))) {
			bool next_is_timed = next && next->finished && !next->record.gap;

			tracker_charge(tracker, batch, next_is_timed ? next : NULL, &tracked);
			batch->is_handed_over = true;
			tracker->options.take(tracker->options.user, &tracked);
		}
		if (batch->is_handed_over &&
		    (batch->is_announced || batch->is_abandoned || is_last))
			free(batch->finished);
		else
			tracker->pending.items[kept++] = *batch;
	}
	tracker->pending.count = kept;
}

/* A dead process's last messages may still be in the spool, so it is given up a check later. */
static void
abandon_orphans(struct tracker *tracker, uint64_t now_ns)
{
	array_for_each(batch, &tracker->pending) {
		batch->is_abandoned |= batch->is_orphan;
		batch->is_orphan = batch->is_handed_over || !is_alive(batch->record.process);
	}
	tracker->checked_ns = now_ns;
}

static void
forget_spans(struct tracker *tracker, uint64_t ticks)
{
	size_t count = 0;

	while (count < tracker->spans.count && tracker->spans.items[count].ticks[1] < ticks)
		count++;
	array_erase(&tracker->spans, 0, count);
}

void
tracker_poll(struct tracker *tracker)
{
	uint64_t now_ns = monotonic_ns();

	/* If the GPU has gone, the points so far must do. */
	if (now_ns - tracker->clock_read_ns > CLOCK_PERIOD_NS)
		read_clock(tracker);
	if (now_ns - tracker->checked_ns > CHECK_PERIOD_NS)
		abandon_orphans(tracker, now_ns);
	hand_over(tracker, false);

	/* A batch that is announced next may have been submitted since the previous poll. */
	uint64_t needed_ns = tracker->polled_ns;
	if (tracker->pending.count)
		needed_ns = MIN(needed_ns, tracker->pending.items[0].record.submitted_ns);
	needed_ns -= MIN(needed_ns, MARGIN_NS);
	history_forget(&tracker->history, report_ticks_at(tracker, needed_ns));
	forget_spans(tracker, report_ticks_at(tracker, needed_ns));
	pq_clock_forget(&tracker->clock, needed_ns);
	tracker->polled_ns = tracker->polling_ns;
	tracker->polling_ns = now_ns;
	if (tracker->history.points.count)
		tracker->settled_ticks =
			tracker->history.points.items[tracker->history.points.count - 1]
				.values[OA_RAW_TIME];
}

bool
tracker_is_waiting(const struct tracker *tracker)
{
	array_for_each(batch, &tracker->pending) {
		if (is_in_flight(batch) && is_alive(batch->record.process))
			return true;
	}
	return false;
}

void
tracker_finish(struct tracker *tracker)
{
	read_clock(tracker);
	hand_over(tracker, true);
}

void
tracker_destroy(struct tracker *tracker)
{
	if (!tracker)
		return;
	array_for_each(batch, &tracker->pending)
		free(batch->finished);
	pq_result_destroy(tracker->result);
	free(tracker->pending.items);
	free(tracker->spans.items);
	history_release(&tracker->history);
	free(tracker->clock.points.items);
	free(tracker);
}
