/*
 * Which batch each span went into. Intel's drivers scale the engine's ticks to nanoseconds, each in
 * a way of its own that jumps now and then. But we see the ticks that a driver reads for
 * GL_TIMESTAMP, and from that one pair a span's timestamps give back their very ticks.
 */
#include "layer/drm/contexts.h"
#include "layer/drm/history.h"
#include "layer/drm/hook.h"
#include "layer/gl/calls/profiler.h"
#include "layer/gl/sink.h"
#include "perfquery/gl/pool.h"

struct call_batches {
	struct layer_queue *queue; /* NULL if it was not found */
	struct history *history;
	uint64_t hz;
	uint64_t gl_ns, ticks, read_ns; /* the pair, and when it was read */
	uint64_t steady_ns;		/* since when the scale has not jumped */
};

/* From the pair. Some drivers keep only 36 bits. */
static int64_t
get_offset_ns(const struct call_batches *batches, uint64_t gl_ns)
{
	return (int64_t)((gl_ns - batches->gl_ns + PQ_GL_HALF_WRAP_NS) % (2 * PQ_GL_HALF_WRAP_NS)) -
	       (int64_t)PQ_GL_HALF_WRAP_NS;
}

static uint32_t
to_ticks(const struct call_batches *batches, uint64_t gl_ns)
{
	int64_t offset_ns = get_offset_ns(batches, gl_ns);
	uint64_t ticks = (scale_u64((uint64_t)llabs(offset_ns), 2 * batches->hz, NS_PER_S) + 1) / 2;

	return (uint32_t)(offset_ns < 0 ? batches->ticks - ticks : batches->ticks + ticks);
}

static void
read_pair(const struct pq_gl *gl, struct call_batches *batches)
{
	layer_ticks_read = 0;

	uint64_t gl_ns = call_timer_read_clock(gl);
	batches->read_ns = monotonic_ns();
	if (!layer_ticks_read || to_ticks(batches, gl_ns) != (uint32_t)layer_ticks_read)
		batches->steady_ns = batches->read_ns;
	batches->gl_ns = gl_ns;
	batches->ticks = layer_ticks_read;
}

void
call_batches_destroy(struct call_batches *batches)
{
	if (!batches)
		return;
	history_close(batches->history);
	layer_queue_put(batches->queue);
	free(batches);
}

void
call_batches_prepare(struct call_context *context)
{
	struct call_batches *batches = context->batches;

	/* After a hang, a driver replaces its hardware context. */
	if (batches && !(batches->queue && layer_queue_read(batches->queue).is_destroyed))
		return;
	call_batches_destroy(batches);
	batches = context->batches = calloc(1, sizeof(*batches));
	if (!batches || !(batches->queue = layer_gl_find_queue(context->gl)))
		return;

	const struct layer_queue queue = layer_queue_read(batches->queue);
	const struct pq_device *device = layer_device_get(queue.fd);
	if (!device)
		return;
	batches->history = history_open(device, &queue.target);
	batches->hz = device->command_timestamp_hz;
	read_pair(context->gl, batches);
	batches->steady_ns = 0;
}

struct capture_submission
call_batches_find(struct call_context *context, const struct capture_span *span,
		  enum pq_call_kind kind)
{
	struct call_batches *batches = context->batches;

	if (!batches || !batches->history)
		return (struct capture_submission){ .gap = PQ_CALL_BATCH_NO_QUEUE };

	/* The span must lie between two pairs that agree. */
	if (span->begun_ns > batches->read_ns || get_offset_ns(batches, span->gpu_end_ns) > 0)
		read_pair(context->gl, batches);
	if (!span->gpu_start_ns || !span->gpu_end_ns || span->begun_ns < batches->steady_ns)
		return (struct capture_submission){ .gap = PQ_CALL_BATCH_CLOCK };

	const struct history_work work = {
		.ticks = { to_ticks(batches, span->gpu_start_ns),
			   to_ticks(batches, span->gpu_end_ns) },
		.begun_ns = span->begun_ns,
		.ends_batch = kind == PQ_CALL_SWAP,
	};
	struct capture_submission found = history_find(batches->history, &work);

	found.ends_batch = work.ends_batch;
	return found;
}
