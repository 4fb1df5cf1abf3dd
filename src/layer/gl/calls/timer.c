/* GPU times: a pair of timestamps around each call, read once the GPU has long passed them. */
#include "layer/gl/calls/profiler.h"
#include "perfquery/gl/pool.h"

#define SPAN_COUNT 8192

/* Results are read at swaps. Between them, only if this many spans wait, and then now and then. */
#define BACKLOG (SPAN_COUNT / 4)
#define POLL_INTERVAL 256

struct span {
	struct capture_span work;
	uint64_t ended_ns;
	enum pq_call_kind kind;
	GLuint pixel_query; /* 0 until first used */
	bool has_pixels;
};

struct call_timer {
	struct pq_gl_pool *pool;
	struct capture_queue queue;
	uint64_t begun, collected;
	bool is_open;
	bool has_start; /* of the oldest span, whose end is not there yet */
	struct span spans[SPAN_COUNT];
};

static struct call_timer *
create(const struct pq_gl *gl)
{
	struct call_timer *timer = calloc(1, sizeof(*timer));

	if (!timer || pq_gl_pool_create(gl, (size_t)2 * SPAN_COUNT, &timer->pool)) {
		free(timer);
		return NULL;
	}
	timer->queue = (struct capture_queue){ capture_get_process_id(), PQ_GL_HALF_WRAP_NS };
	return timer;
}

/* The queries go with their context. */
void
call_timer_destroy(struct call_timer *timer)
{
	if (timer)
		pq_gl_pool_destroy(timer->pool, false);
	free(timer);
}

/* GL ES cannot count samples, and a context has one occlusion query at a time. */
static bool
can_count_pixels(const struct call_context *context)
{
	return !context->gl->is_es && !context->has_occlusion_query &&
	       !context->group->lists_use_queries;
}

void
call_timer_begin(struct call_context *context, enum pq_call_kind kind, uint64_t now_ns)
{
	if (!context->timer && context->gl->has_timers)
		context->timer = create(context->gl);

	struct call_timer *timer = context->timer;
	if (!timer)
		return;

	uint64_t waiting = timer->begun - timer->collected;
	if (waiting == SPAN_COUNT || (waiting >= BACKLOG && timer->begun % POLL_INTERVAL == 0))
		call_timer_collect(context, false);
	if (timer->begun - timer->collected == SPAN_COUNT)
		return;

	struct span *span = &timer->spans[timer->begun % SPAN_COUNT];
	span->work.begun_ns = now_ns;
	span->kind = kind;
	span->has_pixels =
		kind == PQ_CALL_DRAW && capture_options.wants_pixels && can_count_pixels(context);
	timer->is_open = true;
	pq_gl_pool_stamp(timer->pool);
	if (span->has_pixels) {
		if (!span->pixel_query)
			context->gl->GenQueries(1, &span->pixel_query);
		LAYER_NEXT(glBeginQuery)(GL_SAMPLES_PASSED, span->pixel_query);
	}
}

uint16_t
call_timer_end(struct call_context *context, uint64_t number)
{
	struct call_timer *timer = context->timer;

	if (!timer || !timer->is_open)
		return capture_gap_flags(context->gl->has_timers ? PQ_GAP_POOL_FULL
								 : PQ_GAP_NO_TIMERS);

	struct span *span = &timer->spans[timer->begun++ % SPAN_COUNT];
	span->work.number = number;
	span->ended_ns = monotonic_ns();
	timer->is_open = false;
	if (span->has_pixels)
		LAYER_NEXT(glEndQuery)(GL_SAMPLES_PASSED);
	pq_gl_pool_stamp(timer->pool);
	return PQ_CALL_GPU_FOLLOWS;
}

uint64_t
call_timer_read_clock(const struct pq_gl *gl)
{
	PFNGLGETINTEGER64VPROC get =
		gl->is_es && gl->version < 30
			? LAYER_NEXT_AS(PFNGLGETINTEGER64VPROC, glGetInteger64vEXT)
			: LAYER_NEXT(glGetInteger64v);
	GLint64 gpu_ns = 0;

	/* A threaded driver catches up first, and reads its clock last. */
	if (get)
		get(GL_TIMESTAMP, &gpu_ns);
	return (uint64_t)gpu_ns;
}

/* False if the GPU has not got there. A time that is not valid is 0. */
static bool
read_stamp(struct call_timer *timer, uint64_t *gpu_ns)
{
	int status = pq_gl_pool_collect(timer->pool, false, gpu_ns);

	if (status)
		*gpu_ns = 0;
	return status != -EAGAIN;
}

static bool
collect_one(struct call_context *context)
{
	struct call_timer *timer = context->timer;
	struct span *span = &timer->spans[timer->collected % SPAN_COUNT];
	struct capture_span *work = &span->work;

	timer->has_start = timer->has_start || read_stamp(timer, &work->gpu_start_ns);
	if (!timer->has_start || !read_stamp(timer, &work->gpu_end_ns))
		return false;
	timer->has_start = false;
	timer->collected++;

	/* Only now that the GPU has shown that it is alive. */
	uint64_t now_ns = monotonic_ns();
	if (capture_queue_needs_clock(&timer->queue, work, now_ns))
		capture_queue_correlate(&timer->queue, call_timer_read_clock(context->gl));
	if (capture_options.wants_batches)
		work->submission = call_batches_find(context, work, span->kind);
	if (!pq_gl_is_span_known(work->gpu_start_ns, work->gpu_end_ns,
				 span->ended_ns - work->begun_ns))
		work->gpu_start_ns = work->gpu_end_ns = 0;

	/* This query ended before the timestamp that has just been read, so there is no wait. */
	work->pixels = PQ_CALL_UNKNOWN;
	if (span->has_pixels)
		pq_gl_read_query(context->gl, span->pixel_query, true, &work->pixels);
	capture_span_record(&timer->queue, work, now_ns);
	return true;
}

void
call_timer_collect(struct call_context *context, bool wait)
{
	struct call_timer *timer = context->timer;

	if (!timer || timer->collected == timer->begun)
		return;
	if (wait)
		context->gl->Flush();
	for (unsigned int naps = 0; timer->collected < timer->begun;) {
		if (collect_one(context))
			naps = 0;
		else if (!wait || !capture_nap(&naps))
			break;
	}
}
