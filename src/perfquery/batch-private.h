#pragma once

#include <perfquery/batch.h>

#include "perfquery/device-private.h"

/* Every buffer has this size, which suits discrete memory too. */
#define PQ_BATCH_BUFFER_BYTES 65536

/* Pinned buffers lie within this many bytes from the target's address_base. */
#define PQ_BATCH_ADDRESS_RANGE (UINT64_C(1) << 30)

/* Like pq_batch_create(), with a choice between the render and the compute engine. */
int
pq_batch_create_on(struct pq_device *device, bool is_compute, struct pq_batch **out);

/* Batches on a context that someone else owns, and keeps alive. */
int
pq_batch_attach(struct pq_device *device, const struct pq_kernel_target *target,
		struct pq_batch **out);

/* Sends later batches to another context in the same address space. */
void
pq_batch_retarget(struct pq_batch *batch, uint32_t context, uint32_t engine);

/* Like pq_batch_flush(), with the waits of struct pq_kernel_submission. */
int
pq_batch_flush_after(struct pq_batch *batch, const void *waits, size_t wait_count);
