/* Shared by follow.c, which keeps track of batches, and charge.c, which completes one. */
#pragma once

#include "cli/follow/follow.h"
#include "cli/follow/history.h"
#include "cli/layer-log.h"
#include "perfquery/stream/clock.h"

struct pending_batch {
	struct pq_batch_record record;
	struct bracket_finished *finished; /* its ticks are extended */
	size_t finished_bytes;
	/* Messages of different threads come in any order, so both are awaited. */
	bool is_announced, is_handed_over;
	bool is_orphan;
	bool is_abandoned; /* no more will be heard of it */
};

struct follow {
	struct follow_options options;
	enum bracket_mode mode;
	char *control_path;
	int control_fd;

	struct pq_clock clock;
	uint64_t clock_read_ns, checked_ns;
	uint64_t polled_ns, polling_ns; /* the last two polls */
	struct history history;
	uint64_t settled_ticks; /* every batch that began before this has been announced */
	ARRAY_OF(struct pending_batch) pending;
	struct pq_result *result;

	bool has_layer, has_batches, lacks_memory;
	char other_gpu[16];
	bool has_log;
	struct cli_layer_log log;
	uint64_t gap_counts[PQ_BATCH_GAP_COUNT];
};

static inline uint64_t
follow_to_report_ticks(const struct follow *follow, uint64_t command_ticks)
{
	const struct pq_device *device = follow->options.device;

	return scale_u64(command_ticks, device->gpu.timestamp_hz, device->command_timestamp_hz);
}

/* Whether the batch's counts come from the CLI's stream. */
static inline bool
follow_uses_history(const struct follow *follow, const struct pending_batch *batch)
{
	return follow->mode == BRACKET_MARKERS && batch->record.engine_class == PQ_ENGINE_RENDER;
}

/* @next is the context's next batch if that has finished, else NULL. */
void
follow_charge(struct follow *follow, const struct pending_batch *batch,
	      const struct pending_batch *next, struct followed_batch *out);
