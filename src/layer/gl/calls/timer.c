/* GPU times: a pair of timestamps around each call, read once the GPU has long passed them. */
#include <unistd.h>

#include "layer/gl/calls/recorder.h"
#include "perfquery/gl/pool.h"

#define SPAN_COUNT 8192

/* Results are read at swaps. Between them, only if this many spans wait, and then now and then. */
#define BACKLOG (SPAN_COUNT / 4)
#define POLL_INTERVAL 256

/* At the end of a context, this gives up on a result after two seconds. */
#define NAP_NS NS_PER_MS
#define MOST_NAPS 2000

#define CORRELATION_INTERVAL_NS (100 * NS_PER_MS)

/* How far off the clocks' correlation can be before a start time counts as wrong. */
#define CORRELATION_SLACK_NS NS_PER_MS

struct span {
	uint64_t number;
	uint64_t submitted_ns, ended_ns;
	GLuint pixel_query; /* 0 until first used */
	bool has_pixels;
};

struct call_timer {
	struct pq_gl_pool *pool;
	uint32_t process;
	uint64_t begun, collected;
	bool is_open;
	bool has_start; /* of the oldest span, whose end is not there yet */
	bool start_is_valid;
	uint64_t start_ns;
	uint64_t last_start_ns;
	uint64_t correlated_ns;	   /* 0 if it is due */
	uint64_t cpu_minus_gpu_ns; /* modulo 2^64 */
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
	timer->process = capture_get_process_id();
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
	return !context->gl.is_es && !context->has_occlusion_query &&
	       !context->group->lists_use_queries;
}

void
call_timer_begin(struct call_context *context, bool counts_pixels, uint64_t now_ns)
{
	if (!context->timer && context->gl.has_timers)
		context->timer = create(&context->gl);

	struct call_timer *timer = context->timer;
	if (!timer)
		return;

	uint64_t waiting = timer->begun - timer->collected;
	if (waiting == SPAN_COUNT || (waiting >= BACKLOG && timer->begun % POLL_INTERVAL == 0))
		call_timer_collect(context, false);
	if (timer->begun - timer->collected == SPAN_COUNT)
		return;

	struct span *span = &timer->spans[timer->begun % SPAN_COUNT];
	span->submitted_ns = now_ns;
	span->has_pixels = counts_pixels && can_count_pixels(context);
	timer->is_open = true;
	pq_gl_pool_stamp(timer->pool);
	if (span->has_pixels) {
		if (!span->pixel_query)
			context->gl.GenQueries(1, &span->pixel_query);
		LAYER_NEXT(glBeginQuery)(GL_SAMPLES_PASSED, span->pixel_query);
	}
}

uint16_t
call_timer_end(struct call_context *context, uint64_t number)
{
	struct call_timer *timer = context->timer;

	if (!timer || !timer->is_open)
		return (context->gl.has_timers ? PQ_GAP_POOL_FULL : PQ_GAP_NO_TIMERS)
		       << PQ_CALL_GPU_GAP_SHIFT;

	struct span *span = &timer->spans[timer->begun++ % SPAN_COUNT];
	span->number = number;
	span->ended_ns = monotonic_ns();
	timer->is_open = false;
	if (span->has_pixels)
		LAYER_NEXT(glEndQuery)(GL_SAMPLES_PASSED);
	pq_gl_pool_stamp(timer->pool);
	return PQ_CALL_GPU_FOLLOWS;
}

static void
correlate(const struct pq_gl *gl, struct call_timer *timer, uint64_t now_ns)
{
	PFNGLGETINTEGER64VPROC get =
		gl->is_es && gl->version < 30
			? LAYER_NEXT_AS(PFNGLGETINTEGER64VPROC, glGetInteger64vEXT)
			: LAYER_NEXT(glGetInteger64v);
	GLint64 gpu_ns = 0;

	if (!get ||
	    (timer->correlated_ns && now_ns - timer->correlated_ns < CORRELATION_INTERVAL_NS))
		return;

	/* A threaded driver catches up first, and reads its clock last. */
	get(GL_TIMESTAMP, &gpu_ns);
	timer->correlated_ns = monotonic_ns();
	timer->cpu_minus_gpu_ns = timer->correlated_ns - (uint64_t)gpu_ns;
}

/*
 * Work starts after it is submitted, and before now. If not, the GPU's clock has wrapped since. A
 * start that is read long afterwards can be late by a whole wrap, and still lie in between.
 */
static uint64_t
to_cpu_time(const struct call_timer *timer, const struct span *span, uint64_t now_ns)
{
	uint64_t cpu_ns = timer->start_ns + timer->cpu_minus_gpu_ns;

	if (cpu_ns + CORRELATION_SLACK_NS < span->submitted_ns ||
	    cpu_ns > now_ns + CORRELATION_SLACK_NS ||
	    cpu_ns > span->submitted_ns + PQ_GL_HALF_WRAP_NS)
		return PQ_CALL_UNKNOWN;
	return MAX(cpu_ns, span->submitted_ns);
}

static bool
collect_one(struct call_context *context)
{
	struct call_timer *timer = context->timer;
	uint64_t end_ns;

	if (!timer->has_start) {
		int status = pq_gl_pool_collect(timer->pool, false, &timer->start_ns);
		if (status == -EAGAIN)
			return false;
		timer->has_start = true;
		timer->start_is_valid = status == 0;
	}

	int status = pq_gl_pool_collect(timer->pool, false, &end_ns);
	if (status == -EAGAIN)
		return false;

	if (timer->start_ns < timer->last_start_ns)
		timer->correlated_ns = 0;
	timer->last_start_ns = timer->start_ns;

	/* Only now that the GPU has shown that it is alive. */
	uint64_t now_ns = monotonic_ns();
	correlate(&context->gl, timer, now_ns);

	const struct span *span = &timer->spans[timer->collected++ % SPAN_COUNT];
	bool is_valid =
		timer->start_is_valid && status == 0 &&
		pq_gl_is_span_known(timer->start_ns, end_ns, span->ended_ns - span->submitted_ns);
	struct pq_call_gpu_record record = {
		.process = timer->process,
		.gap = is_valid ? PQ_GAP_NONE : PQ_GAP_DISJOINT,
		.number = span->number,
		.start_ns = is_valid ? to_cpu_time(timer, span, MAX(now_ns, timer->correlated_ns))
				     : PQ_CALL_UNKNOWN,
		.gpu_ns = is_valid ? end_ns - timer->start_ns : PQ_CALL_UNKNOWN,
		.pixels = PQ_CALL_UNKNOWN,
	};

	/* This query ended before the timestamp that has just been read, so there is no wait. */
	if (span->has_pixels)
		pq_gl_read_query(&context->gl, span->pixel_query, true, &record.pixels);
	if (span->number != PQ_CALL_UNKNOWN)
		pq_spool_add(PQ_RECORD_CALL_GPU, &record, sizeof(record), NULL, 0);
	timer->has_start = false;
	return true;
}

bool
call_nap(unsigned int *naps)
{
	if (++*naps > MOST_NAPS)
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	return true;
}

void
call_timer_collect(struct call_context *context, bool wait)
{
	struct call_timer *timer = context->timer;

	if (!timer || timer->collected == timer->begun)
		return;
	if (wait)
		context->gl.Flush();
	for (unsigned int naps = 0; timer->collected < timer->begun;) {
		if (collect_one(context))
			naps = 0;
		else if (!wait || !call_nap(&naps))
			break;
	}
}
