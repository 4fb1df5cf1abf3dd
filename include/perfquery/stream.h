/*
 * Streams: what the whole GPU does, sampled periodically, in total and for each context.
 *
 * A stream holds the GPU's OA unit and needs privilege. Use it from one thread at a time. Wait
 * for its descriptor and drain it; read it whenever you want the totals since the last read.
 */
#ifndef PERFQUERY_STREAM_H
#define PERFQUERY_STREAM_H

#include <perfquery/device.h>
#include <perfquery/result.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pq_stream;

struct pq_stream_options {
	size_t size;
	const struct pq_metric_set *set; /**< required; from the device's catalog */
	/**
	 * Between samples; 0 selects 1 ms. It is rounded down to what the hardware offers, to at
	 * most 100 ms, and to what keeps counters from wrapping unseen.
	 */
	uint64_t period_ns;
	/**
	 * The descriptor need be readable only this often, and not every 5 ms. xe does that from
	 * Linux 6.14 on, and wakes sooner if its buffer is a quarter full. Since 0.2.
	 */
	uint64_t wake_period_ns;
};

/**
 * Start sampling. This waits for the first sample, so all later work is counted.
 *
 * @return 0; -EACCES; -EBUSY if the OA unit is in use; -EINVAL for a set that needs no OA unit;
 *         or another error of the kernel.
 * @since 0.1
 */
PQ_API int
pq_stream_open(struct pq_device *device, const struct pq_stream_options *options,
	       struct pq_stream **out);

/** @since 0.1 */
PQ_API void
pq_stream_close(struct pq_stream *stream);

/**
 * A descriptor that is readable when there are samples to drain. The stream owns it.
 * @since 0.1
 */
PQ_API int
pq_stream_get_fd(const struct pq_stream *stream);

/**
 * Take in the samples so far, without blocking. The kernel holds at least 29,000 of them; after
 * that, results say PQ_RESULT_REPORTS_LOST.
 *
 * @return 0, or the error that ended the stream. What it had counted can still be read, and says
 *         PQ_RESULT_TRUNCATED.
 * @since 0.1
 */
PQ_API int
pq_stream_drain(struct pq_stream *stream);

/**
 * Like pq_stream_drain(), but sleeps until a sample later than this call has come, so that all
 * the work that the GPU has finished is counted.
 *
 * @return as pq_stream_drain(); -ETIMEDOUT if the GPU has stopped sampling.
 * @since 0.1
 */
PQ_API int
pq_stream_sync(struct pq_stream *stream);

/**
 * End an interval at the last sample drained, and copy the whole GPU's totals into @result. The
 * next interval starts at that sample, so intervals add up with no gap.
 *
 * @return 0, or -EINVAL if @result is of another set.
 * @since 0.1
 */
PQ_API int
pq_stream_read(struct pq_stream *stream, struct pq_result *result);

/**
 * One context's part of the interval that was last read. The parts add up to the whole.
 *
 * From DG2 on, only a context switch says who runs. The time from the start, or from a loss, to
 * the next switch goes to PQ_HW_CONTEXT_UNKNOWN. While a compute engine runs beside the render
 * engine, the counts go to the render engine's context with PQ_RESULT_SHARED_GPU, and the compute
 * context's say PQ_RESULT_INCOMPLETE. An id that the kernel reuses says PQ_RESULT_SHARED_GPU too.
 *
 * @param id gets the hardware's id for the context, PQ_HW_CONTEXT_IDLE or PQ_HW_CONTEXT_UNKNOWN
 * @return 0; -ENOENT past the last; -ENOTSUP on Haswell and for media sets, whose samples name no
 *         context; -EINVAL if @result is of another set.
 * @since 0.1
 */
PQ_API int
pq_stream_read_context(struct pq_stream *stream, size_t index, uint32_t *id,
		       struct pq_result *result);

#ifdef __cplusplus
}
#endif

#endif
