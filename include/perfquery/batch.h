/* A hardware context and its batches, for programs that use no driver. One thread at a time. */
#ifndef PERFQUERY_BATCH_H
#define PERFQUERY_BATCH_H

#include <perfquery/device.h>
#include <perfquery/sink.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pq_batch;

/**
 * Make a hardware context on the render engine, with an empty batch.
 *
 * @return 0, or the kernel's error.
 * @since 0.1
 */
PQ_API int
pq_batch_create(struct pq_device *device, struct pq_batch **out);

/**
 * Destroy its sampler first. Commands that were not flushed are dropped.
 * @since 0.1
 */
PQ_API void
pq_batch_destroy(struct pq_batch *batch);

/**
 * Append whole render-engine commands that hold no address. A full batch is flushed first.
 *
 * @return 0, -E2BIG for more than 16,000 dwords, or the error of the flush.
 * @since 0.1
 */
PQ_API int
pq_batch_emit(struct pq_batch *batch, const uint32_t *dwords, size_t count);

/**
 * Submit the commands so far, without waiting.
 *
 * @return 0, or the kernel's error.
 * @since 0.1
 */
PQ_API int
pq_batch_flush(struct pq_batch *batch);

/**
 * The sink to give to pq_sampler_create(). Lives as long as the batch.
 * @since 0.1
 */
PQ_API const struct pq_sink *
pq_batch_get_sink(struct pq_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
