/* Shared by tracker.c, which keeps track of batches, and charge.c, which completes one. */
#pragma once

#include "perfquery/stream/clock.h"
#include "recorder/batches/history.h"
#include "recorder/batches/tracker.h"

struct pending_batch {
	struct pq_batch_record record;
	struct bracket_finished *finished; /* its ticks are extended */
	size_t finished_bytes;
	/* Messages of different threads come in any order, so both are awaited. */
	bool is_announced, is_handed_over;
	bool has_told_owner; /* to the history */
	bool is_orphan;
	bool is_abandoned; /* no more will be heard of it */
};

/* What a batch's brackets saw of the global counters. The ticks are those of reports. */
struct bracket_span {
	uint64_t ticks[2];
	struct oa_sample samples[2];
};

struct tracker {
	struct tracker_options options;
	enum bracket_mode mode;

	struct pq_clock clock;
	uint64_t clock_read_ns, checked_ns;
	uint64_t polled_ns, polling_ns; /* the last two polls */
	struct history history;
	uint64_t settled_ticks; /* every batch that began before this has been announced */
	ARRAY_OF(struct pending_batch) pending;
	ARRAY_OF(struct bracket_span) spans; /* recent ones that may overlap, by their ends */
	struct pq_result *result;
};

static inline uint64_t
tracker_to_report_ticks(const struct tracker *tracker, uint64_t command_ticks)
{
	const struct pq_device *device = tracker->options.device;

	return scale_u64(command_ticks, device->gpu.timestamp_hz, device->command_timestamp_hz);
}

/* Whether the batch's counts come from the recorder's stream. */
static inline bool
tracker_uses_history(const struct tracker *tracker, const struct pending_batch *batch)
{
	return tracker->mode == BRACKET_MARKERS &&
	       (batch->record.engine_class == PQ_ENGINE_RENDER ||
		batch->record.engine_class == PQ_ENGINE_COMPUTE);
}

/*
 * Haswell's reports name no context. Where brackets overlap, as when a submission stalls and others
 * go ahead, the counts go to the batch that closed first.
 */
static inline bool
tracker_divides_overlaps(const struct tracker *tracker, const struct pending_batch *batch)
{
	return tracker_uses_history(tracker, batch) &&
	       !tracker->options.device->gpu.platform.generation->context_mask;
}

/* For a batch that has finished, before any is charged that ran beside it. */
void
tracker_tell_owner(struct tracker *tracker, struct pending_batch *batch);

/* For a batch that has just finished. False if memory ran out. */
bool
tracker_note_span(struct tracker *tracker, const struct pending_batch *batch);

/* @next is the context's next batch if that has finished, else NULL. */
void
tracker_charge(struct tracker *tracker, const struct pending_batch *batch,
	       const struct pending_batch *next, struct tracked_batch *out);
