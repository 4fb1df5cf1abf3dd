/* The brackets of one engine of one context, which the GPU runs in order. */
#pragma once

#include <perfquery/query.h>

#include "layer/drm/contexts.h"
#include "layer/drm/protocol.h"

struct lane_slot {
	struct pq_buffer buffer;
	uint32_t offset_bytes;
};

struct lane_flight {
	struct pq_batch_record batch;
	struct bracket_calls calls;
	struct lane_slot slot;
	uint32_t id;
	struct pq_query *query; /* in BRACKET_QUERIES, if it could begin */
	bool is_announced;	/* to the recorder */
	bool is_refused;	/* the kernel did not take the batch between the brackets */
};

struct lane {
	struct pq_device *device;
	struct pq_kernel_target target;

	/* Under bracket.c's lock. */
	struct lane *next;
	unsigned int holders;
	bool is_ended; /* its context is gone, and it goes too once it has no flights */

	pthread_mutex_t lock; /* for the rest, and the functions below */
	uint8_t engine_class;
	enum bracket_mode mode;
	bool has_triggers; /* each bracket asks the recorder's stream for a report */
	const struct pq_metric_set *set;
	struct pq_batch *batch;
	struct pq_sampler *sampler;
	struct pq_result *result;
	uint32_t last_id;
	ARRAY_OF(struct pq_buffer) buffers;
	ARRAY_OF(struct lane_slot) free_slots;
	ARRAY_OF(struct lane_flight) flights; /* oldest first */
};

/* NULL, logged, on failure. */
struct lane *
lane_create(struct pq_device *device, const struct layer_submission *submission,
	    const struct capture_settings *control);

void
lane_destroy(struct lane *lane);

/* For the child of a fork. */
void
lanes_forget(void);

/*
 * Writes the opening bracket, which may wait for the OA unit, and then submits it. If both
 * succeed, lane_close() must follow.
 */
bool
lane_prepare(struct lane *lane, const struct pq_batch_record *batch, bool is_announced);
bool
lane_open(struct lane *lane, const struct layer_submission *submission);
void
lane_close(struct lane *lane, bool was_submitted);

/* Between those last two: where the brackets write their timestamps. */
const uint64_t *
lane_get_ticks(const struct lane *lane);

/* Tells the CLI of the batches that have finished; with @asks_kernel, of lost ones too. */
void
lane_collect(struct lane *lane, bool asks_kernel);

/* Sleeps until the oldest batch's brackets have run, or for at most this long. */
void
lane_wait(struct lane *lane, uint64_t timeout_ns);
