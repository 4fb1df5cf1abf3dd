/*
 * The compute queue that a driver keeps beside a render queue, where the driver's own timestamps do
 * not reach. While it is watched, its batches are bracketed and their times kept. Safe from any
 * thread.
 */
#pragma once

#include "layer/drm/contexts.h"
#include "layer/drm/protocol.h"

struct compute_queue;

/* Of some batches in a row. All zero for none. */
struct compute_time {
	uint64_t submitted_ns; /* of the first */
	uint64_t start_ns;     /* likewise, on the CPU's clock */
	uint64_t gpu_ns;
	uint64_t idle_ns; /* with no clock of the context's own: how much of it may be no work */
};

/* NULL if memory ran out. */
struct compute_queue *
compute_queue_open(struct pq_device *device, const struct pq_kernel_target *render);

void
compute_queue_close(struct compute_queue *queue);

/* How many batches it has been given. */
uint64_t
compute_queue_get_count(const struct compute_queue *queue);

/*
 * Of the batches from @first up to @end. Returns 0, -EAGAIN until all have run, or -ENODATA if
 * one has no time, or the queue has never had any and so may be the wrong one.
 */
int
compute_queue_read(struct compute_queue *queue, uint64_t first, uint64_t end,
		   struct compute_time *time);

/* Whether any queue has ever been watched. It takes no lock. */
bool
compute_is_in_use(void);

/* For the brackets. A batch is added once the kernel has taken it, and before it is settled. */
bool
compute_is_watched(const struct pq_device *device, const struct layer_submission *submission);
void
compute_add(const struct pq_device *device, const struct layer_submission *submission,
	    const struct pq_batch_record *batch);
void
compute_settle(const struct bracket_finished *finished);
