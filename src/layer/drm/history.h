/*
 * The recent batches of a queue that someone watches, with the timestamps that their brackets
 * wrote. A queue runs in order, so a timestamp that the driver had it write lies between the
 * brackets of the one batch that held that command, whichever thread built it. Safe from any
 * thread.
 */
#pragma once

#include "capture/span.h"
#include "perfquery/batch-private.h"
#include "perfquery/recording/batch-records.h"

struct history;

/* Ticks of the engine's timestamp, just before and after some work. */
struct history_work {
	uint32_t ticks[2];
	uint64_t begun_ns; /* when the driver was given it */
	bool ends_batch;   /* as a swap does: none of it is in the batch of the second timestamp */
};

/* NULL if memory ran out. */
struct history *
history_open(const struct pq_device *device, const struct pq_kernel_target *target);

void
history_close(struct history *history);

/* Ask in the order of the work, once it has run. */
struct capture_submission
history_find(struct history *history, const struct history_work *work);

/*
 * Before each batch is submitted. Its brackets write @ticks, which is NULL if it has none, and else
 * may be read until history_settle().
 */
void
history_add(const struct pq_device *device, const struct pq_kernel_target *target,
	    const struct pq_batch_record *batch, const uint64_t *ticks);

void
history_settle(uint64_t submitted_ns);

/* The kernel has not taken the batch that the thread has just added. */
void
history_drop(uint64_t submitted_ns);

/* Whether the GPU has written these, which were all ones. */
static inline bool
history_has_landed(const uint64_t *ticks)
{
	/* The high half alone: a 32-bit program cannot read both at once. */
	return __atomic_load_n((const uint32_t *)ticks + 1, __ATOMIC_ACQUIRE) != UINT32_MAX;
}
