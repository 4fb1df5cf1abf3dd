#include "layer/gl/sink.h"

#include "capture/thread.h"
#include "layer/drm/hook.h"
#include "layer/drm/queue-sink.h"
#include "layer/gl/loader.h"
#include "perfquery/oa/dispatch.h"

#define EXIT_PATIENCE_NS (5 * NS_PER_S)

struct layer_sink {
	struct queue_sink base;
	const struct pq_gl *gl;
	struct layer_queue *queue;
	bool has_compute_context;
	struct pq_sampler *sampler;
	bool is_dispatching;		/* and the batch has been given the compute queue */
	struct layer_queue at_dispatch; /* as it was then */
	uint64_t missed_dispatches, followed_submissions;
	struct pq_buffer last_written;
};

/* glFlush() will not do: with mesa_glthread or a threaded driver, commands stay queued after it. */
void
layer_gl_submit_work(void)
{
	GLsync fence = LAYER_NEXT(glFenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);

	LAYER_NEXT(glClientWaitSync)(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 1);
	LAYER_NEXT(glDeleteSync)(fence);
}

/* An empty batch is not submitted, so give the driver a timestamp to take. */
static void
provoke_batch(void *user)
{
	const struct pq_gl *gl = user;
	GLuint query;

	gl->GenQueries(1, &query);
	gl->QueryCounter(query, GL_TIMESTAMP);
	layer_gl_submit_work();
	gl->DeleteQueries(1, &query);
}

/* Only these drivers' use of the address space is known. */
static bool
is_known(const struct pq_gl *gl)
{
	const char *renderer = (const char *)gl->GetString(GL_RENDERER);

	return strncmp(renderer, "Mesa", 4) == 0 && strstr(renderer, "Intel") && gl->has_timers &&
	       gl->version >= 30;
}

struct layer_queue *
layer_gl_find_queue(const struct pq_gl *gl)
{
	return is_known(gl) ? layer_queue_find(provoke_batch, (void *)gl) : NULL;
}

/* All but i965. */
bool
layer_gl_computes_aside(const struct pq_gl *gl)
{
	return is_known(gl) &&
	       strncmp((const char *)gl->GetString(GL_RENDERER), "Mesa DRI", 8) != 0;
}

/*
 * The library calls this before each snapshot, while it holds no lock: the place to let the
 * driver's work go first. That is also when a driver finds its context hung, and replaces it.
 */
static int
sink_get_context(void *user, uint32_t *id)
{
	struct layer_sink *sink = user;

	layer_gl_submit_work();
	if (!sink->is_dispatching && layer_queue_read(sink->queue).is_destroyed) {
		struct layer_queue *replacement = layer_gl_find_queue(sink->gl);

		if (!replacement)
			return pq_fail(layer_context(), -EIO,
				       "the driver has lost its hardware context");
		layer_queue_put(sink->queue);
		sink->queue = replacement;
		pq_batch_retarget(sink->base.batch, replacement->target.context,
				  replacement->target.engine);
	}
	return queue_sink_get_context(user, id);
}

static int
sink_emit(void *user, const struct pq_commands *commands, uint64_t *batch)
{
	struct layer_sink *sink = user;

	sink->last_written = *commands->buffer;
	return queue_sink_emit(user, commands, batch);
}

static bool
attach(struct layer_sink *sink, struct pq_sampler **sampler)
{
	struct pq_sink functions = queue_sink_get_functions(&sink->base);
	const struct pq_sampler_options options = { sizeof(options), &functions,
						    PQ_SAMPLER_DRAIN_THREAD };

	functions.get_context = sink_get_context;
	functions.emit = sink_emit;
	sink->queue = layer_gl_find_queue(sink->gl);
	if (!sink->queue) {
		layer_log("a GL context gets only the Portable set: its hardware context was not "
			  "found, or takes no batches of ours");
		return false;
	}

	struct pq_device *device = layer_device_get(sink->queue->fd);
	if (!device || pq_batch_attach(device, &sink->queue->target, &sink->base.batch))
		return false;
	if (pq_sampler_create(device, &options, &sink->sampler))
		return false;
	*sampler = sink->sampler;
	return true;
}

struct layer_sink *
layer_sink_create(const struct pq_gl *gl, struct pq_sampler **sampler)
{
	struct layer_sink *sink = is_known(gl) ? calloc(1, sizeof(*sink)) : NULL;

	if (!sink)
		return NULL;
	sink->gl = gl;
	sink->has_compute_context = layer_gl_computes_aside(gl);
	if (attach(sink, sampler))
		return sink;
	layer_sink_destroy(sink);
	return NULL;
}

void
layer_sink_destroy(struct layer_sink *sink)
{
	if (!sink)
		return;
	pq_batch_destroy(sink->base.batch);
	layer_queue_put(sink->queue);
	free(sink);
}

struct pq_device *
layer_sink_get_device(const struct layer_sink *sink)
{
	return sink ? layer_device_get(sink->queue->fd) : NULL;
}

uint64_t
layer_sink_count_side_submissions(const struct layer_sink *sink)
{
	if (!sink)
		return 0;

	const struct layer_queue queue = layer_queue_read(sink->queue);
	return queue.side_submissions + sink->missed_dispatches +
	       (sink->has_compute_context ? queue.compute_submissions - sink->followed_submissions
					  : 0);
}

/* The brackets of batches claim their own time meanwhile, which must not count twice. */
static uint64_t
read_unclaimed_ns(void)
{
	return monotonic_ns() - (capture_this_thread ? capture_this_thread->claimed_ns : 0);
}

static void
claim_since(uint64_t unclaimed_ns)
{
	if (capture_this_thread)
		capture_thread_claim(unclaimed_ns + capture_this_thread->claimed_ns);
}

static void
select_queue(void *user, bool is_compute)
{
	struct layer_sink *sink = user;
	const struct pq_kernel_target *target =
		is_compute ? &sink->at_dispatch.compute.target : &sink->queue->target;

	sink->is_dispatching = is_compute;
	pq_batch_retarget(sink->base.batch, target->context, target->engine);
}

/* The drivers send their compute queue its first state with the first flush, so it is known. */
void
layer_sink_begin_dispatch(struct layer_sink *sink)
{
	if (!sink || !sink->has_compute_context || !pq_sampler_is_counting(sink->sampler))
		return;

	uint64_t start_ns = read_unclaimed_ns();
	sink->at_dispatch = layer_queue_read(sink->queue);

	const struct layer_queue *queue = &sink->at_dispatch;
	const struct pq_compute_queue compute = { queue->compute.engine.class == PQ_ENGINE_COMPUTE,
						  select_queue };
	if (queue->compute_submissions && !queue->is_destroyed)
		pq_sampler_begin_dispatch(sink->sampler, &compute);
	else
		sink->missed_dispatches++;
	sink->at_dispatch = layer_queue_read(sink->queue);
	claim_since(start_ns);
}

void
layer_sink_end_dispatch(struct layer_sink *sink)
{
	if (!sink || !sink->is_dispatching)
		return;

	uint64_t start_ns = read_unclaimed_ns();
	pq_sampler_end_dispatch(sink->sampler);

	/* If the queue got no batch, the dispatch may have gone to another. */
	const struct layer_queue queue = layer_queue_read(sink->queue);
	uint64_t count = queue.compute_submissions - sink->at_dispatch.compute_submissions;
	sink->missed_dispatches += !count;
	sink->followed_submissions += count;
	claim_since(start_ns);
}

void
layer_sink_await_snapshots(struct layer_sink *sink)
{
	if (sink && sink->last_written.handle)
		queue_sink_wait(sink, &sink->last_written, EXIT_PATIENCE_NS);
}
