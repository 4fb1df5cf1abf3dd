/* GPU times: timestamps around each call or run, read once the GPU has long passed them. */
#include "layer/gl/calls/profiler.h"
#include "perfquery/gl/pool.h"

#define SPAN_COUNT 8192

/* Results are read at swaps. Between them, only if this many spans wait, and then now and then. */
#define BACKLOG (SPAN_COUNT / 4)
#define POLL_INTERVAL 256

/* A context's first spans are empty, and show what a timestamp costs. */
#define EMPTY_SPANS 15

/* Flushing this often, between calls, leaves the driver no reason to end a batch inside one. */
#define MOST_UNFLUSHED 256
#define MOST_UNFLUSHED_NS NS_PER_MS

/* In a light frame, a span that follows this soon starts at the timestamp that ended the last. */
#define MOST_SHARED_NS 20000

/* Once 64 flushes have been in flight, llvmpipe no longer draws one while it takes the next. */
#define MOST_SOFTWARE_STAMPS 20

struct span {
	struct capture_span work;
	uint64_t number;     /* of a call */
	uint64_t key;	     /* of a call's capture_work, or 0 */
	uint32_t part_count; /* of a run */
	enum pq_call_kind kind;
	GLuint pixel_query; /* 0 until first used */
	bool has_pixels, shares_start;
};

struct call_timer {
	struct pq_gl_pool *pool;
	struct capture_queue queue;
	uint64_t begun, flushed, collected;
	uint64_t finished_stamps;
	bool is_open;
	bool can_share;	      /* nothing has been submitted or measured since the last timestamp */
	bool has_start;	      /* of the oldest span, whose end is not there yet */
	uint64_t last_end_ns; /* of the one before that, by the GPU's clock */
	uint64_t empty_ns[EMPTY_SPANS];
	struct capture_toll stamping, reading, flushing, asking;
	struct span spans[SPAN_COUNT];
};

static uint64_t
read_cpu_clock(void)
{
	return capture_clock_now_ns(&capture_this_thread->clock);
}

static struct span *
get_span(struct call_timer *timer, uint64_t index)
{
	return &timer->spans[index % SPAN_COUNT];
}

/* Gives the time just before. */
static uint64_t
stamp(struct call_timer *timer)
{
	uint64_t start_ns = read_cpu_clock();

	pq_gl_pool_stamp(timer->pool);
	capture_thread_pay(capture_this_thread, &timer->stamping, start_ns);
	return start_ns;
}

static struct span *
open_span(struct call_timer *timer, enum pq_call_kind kind, uint64_t now_ns, bool may_share)
{
	struct span *span = get_span(timer, timer->begun);
	uint64_t last_ns = get_span(timer, timer->begun - 1)->work.ended_ns;

	*span = (struct span){
		.number = PQ_CALL_UNKNOWN,
		.kind = kind,
		.pixel_query = span->pixel_query,
		.shares_start = may_share && timer->can_share &&
				(timer->queue.is_software || now_ns < last_ns + MOST_SHARED_NS),
	};
	span->work.begun_ns = span->shares_start ? last_ns : stamp(timer);
	timer->is_open = true;
	return span;
}

static void
close_span(struct call_timer *timer)
{
	struct span *span = get_span(timer, timer->begun++);

	span->work.ended_ns = stamp(timer);
	timer->is_open = false;
	timer->can_share = true;
}

static struct call_timer *
create(const struct pq_gl *gl)
{
	struct call_timer *timer = calloc(1, sizeof(*timer));

	if (!timer || pq_gl_pool_create(gl, (size_t)2 * SPAN_COUNT, &timer->pool)) {
		free(timer);
		return NULL;
	}
	timer->queue = (struct capture_queue){ capture_get_process_id(), PQ_GL_HALF_WRAP_NS,
					       gl->is_software };
	while (timer->begun < EMPTY_SPANS) {
		open_span(timer, PQ_CALL_OTHER, 0, true);
		close_span(timer);
	}
	timer->can_share = false;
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

static bool
is_far_behind(const struct call_timer *timer)
{
	return timer->queue.is_software &&
	       timer->pool->taken - MAX(timer->pool->collected, timer->finished_stamps) >=
		       MOST_SOFTWARE_STAMPS;
}

static void
let_software_catch_up(struct call_context *context)
{
	struct call_timer *timer = context->timer;

	if (is_far_behind(timer))
		call_timer_collect(context, false);
	if (!is_far_behind(timer))
		return;

	uint64_t start_ns = read_cpu_clock();
	LAYER_NEXT(glFinish)();
	capture_this_thread->waited_ns += read_cpu_clock() - start_ns;
	timer->finished_stamps = timer->pool->taken;
}

static bool
has_room(struct call_context *context)
{
	if (!context->timer && context->gl->has_timers)
		context->timer = create(context->gl);

	struct call_timer *timer = context->timer;
	if (!timer)
		return false;
	let_software_catch_up(context);

	uint64_t waiting = timer->begun - timer->collected;
	if (waiting == SPAN_COUNT || (waiting >= BACKLOG && timer->begun % POLL_INTERVAL == 0))
		call_timer_collect(context, false);
	return timer->begun - timer->collected < SPAN_COUNT;
}

void
call_timer_begin(struct call_context *context, enum pq_call_kind kind, uint64_t key)
{
	if (!has_room(context))
		return;

	struct span *span =
		open_span(context->timer, kind, read_cpu_clock(), capture_this_thread->is_light);
	span->key = key;
	span->has_pixels =
		kind == PQ_CALL_DRAW && capture_options.wants_pixels && can_count_pixels(context);
	if (span->has_pixels) {
		if (!span->pixel_query)
			context->gl->GenQueries(1, &span->pixel_query);
		LAYER_NEXT(glBeginQuery)(GL_SAMPLES_PASSED, span->pixel_query);
	}
}

uint16_t
call_timer_get_gap_flags(const struct call_context *context)
{
	return capture_gap_flags(context->gl->has_timers ? PQ_GAP_POOL_FULL : PQ_GAP_NO_TIMERS);
}

void
call_timer_note_flush(struct call_context *context, uint64_t start_ns)
{
	struct call_timer *timer = context->timer;

	if (!timer)
		return;
	for (timer->flushed = MAX(timer->flushed, timer->collected); timer->flushed < timer->begun;)
		get_span(timer, timer->flushed++)->work.flushed_ns = start_ns;
	timer->can_share = false;
}

static void
flush(struct call_context *context)
{
	uint64_t start_ns = read_cpu_clock();

	context->gl->Flush();
	capture_thread_pay(capture_this_thread, &context->timer->flushing, start_ns);
	call_timer_note_flush(context, start_ns);
}

/* Where batches are followed, those tell which calls they end in. */
static bool
is_time_to_flush(struct call_timer *timer, uint64_t now_ns)
{
	return !timer->queue.is_software && !capture_options.wants_batches &&
	       !capture_this_thread->is_light &&
	       (timer->begun - timer->flushed >= MOST_UNFLUSHED ||
		now_ns - get_span(timer, timer->flushed)->work.ended_ns >= MOST_UNFLUSHED_NS);
}

uint16_t
call_timer_end(struct call_context *context, uint64_t number)
{
	struct call_timer *timer = context->timer;

	if (!timer || !timer->is_open)
		return call_timer_get_gap_flags(context);

	struct span *span = get_span(timer, timer->begun);
	span->number = number;
	if (span->has_pixels)
		LAYER_NEXT(glEndQuery)(GL_SAMPLES_PASSED);
	close_span(timer);

	/* After a swap, the timestamp would sit in a batch until the next frame is submitted. */
	if (span->kind == PQ_CALL_SWAP || is_time_to_flush(timer, span->work.ended_ns))
		flush(context);
	return PQ_CALL_GPU_FOLLOWS;
}

bool
call_timer_begin_run(struct call_context *context, enum pq_call_kind kind, uint64_t now_ns)
{
	if (!has_room(context))
		return false;
	open_span(context->timer, kind, now_ns, capture_this_thread->is_light)->work.is_run = true;
	return true;
}

void
call_timer_end_run(struct call_context *context, uint32_t part_count)
{
	get_span(context->timer, context->timer->begun)->part_count = part_count;
	close_span(context->timer);
}

void
call_timer_add_inline(struct call_context *context, uint64_t cpu_ns)
{
	if (context->timer && context->timer->is_open)
		get_span(context->timer, context->timer->begun)->work.inline_ns += cpu_ns;
}

void
call_timer_tell_costs(const struct call_timer *timer, struct capture_runs *runs)
{
	if (!timer)
		return;
	runs->is_software = timer->queue.is_software;
	runs->stamp_ns = timer->queue.stamp_ns;
	runs->stamp_cost_ns = timer->stamping.least_ns + timer->reading.least_ns + runs->stamp_ns;
}

uint64_t
call_timer_read_clock(const struct pq_gl *gl)
{
	/* Mesa raises an error for it in GL ES 2.0. */
	PFNGLGETINTEGER64VPROC get =
		gl->is_es && gl->version < 30 ? NULL : LAYER_NEXT(glGetInteger64v);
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
	uint64_t start_ns = read_cpu_clock();
	int status = pq_gl_pool_collect(timer->pool, false, gpu_ns);

	capture_thread_pay(capture_this_thread, &timer->reading, start_ns);
	if (status)
		*gpu_ns = 0;
	return status != -EAGAIN;
}

static bool
read_span(struct call_timer *timer, struct span *span)
{
	if (span->shares_start)
		span->work.gpu_start_ns = timer->last_end_ns;
	else if (!timer->has_start && !read_stamp(timer, &span->work.gpu_start_ns))
		return false;
	timer->has_start = !read_stamp(timer, &span->work.gpu_end_ns);
	if (!timer->has_start)
		timer->last_end_ns = span->work.gpu_end_ns;
	return !timer->has_start;
}

static int
compare_times(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median, since the GPU may have been busy with other work. */
static void
calibrate(const struct call_context *context, uint64_t empty_ns)
{
	struct call_timer *timer = context->timer;
	size_t known = 0;

	timer->empty_ns[timer->collected - 1] = empty_ns;
	if (timer->collected < EMPTY_SPANS)
		return;
	qsort(timer->empty_ns, EMPTY_SPANS, sizeof(timer->empty_ns[0]), compare_times);
	while (known < EMPTY_SPANS && timer->empty_ns[known] != PQ_CALL_UNKNOWN)
		known++;
	if (!known)
		return;
	timer->queue.stamp_ns = timer->empty_ns[(known - 1) / 2];

	const struct pq_gpu_timer_record record = { timer->queue.process, context->id,
						    timer->stamping.least_ns +
							    timer->reading.least_ns,
						    timer->queue.stamp_ns };
	pq_spool_add(PQ_RECORD_GPU_TIMER, &record, sizeof(record), NULL, 0);
}

static struct pq_call_rough_gpu_record
measure(struct call_context *context, struct span *span)
{
	struct call_timer *timer = context->timer;
	struct capture_span *work = &span->work;

	/* Only now that the GPU has shown that it is alive. */
	uint64_t now_ns = read_cpu_clock();
	if (capture_queue_needs_clock(&timer->queue, work, now_ns))
		capture_queue_correlate(&timer->queue, call_timer_read_clock(context->gl));
	if (capture_options.wants_batches && span->kind != PQ_CALL_OTHER)
		work->submission = call_batches_find(context, work, span->kind);
	capture_thread_pay(capture_this_thread, &timer->asking, now_ns);
	if (!pq_gl_is_span_known(work->gpu_start_ns, work->gpu_end_ns,
				 work->ended_ns - work->begun_ns))
		work->gpu_start_ns = work->gpu_end_ns = 0;

	/* This query ended before the timestamp that has just been read, so there is no wait. */
	work->pixels = PQ_CALL_UNKNOWN;
	if (span->has_pixels)
		pq_gl_read_query(context->gl, span->pixel_query, true, &work->pixels);
	return capture_span_measure(&timer->queue, work, now_ns);
}

static bool
collect_one(struct call_context *context)
{
	struct call_timer *timer = context->timer;
	struct span *span = get_span(timer, timer->collected);

	if (!read_span(timer, span))
		return false;
	timer->collected++;

	const struct pq_call_rough_gpu_record time = measure(context, span);
	if (timer->collected <= EMPTY_SPANS)
		calibrate(context, time.gpu.gpu_ns);
	else if (span->work.is_run)
		capture_runs_record(context->runs, span->part_count, &span->work, time);
	else
		capture_span_record(&span->work, time, span->number);
	call_inspector_learn(context->inspector, span->number, time.gpu.gpu_ns);
	if (span->key)
		capture_runs_learn(context->runs, span->key, &time);
	return true;
}

void
call_timer_collect(struct call_context *context, bool wait)
{
	struct call_timer *timer = context->timer;

	if (!timer || timer->collected == timer->begun)
		return;
	if (wait)
		flush(context);
	for (unsigned int naps = 0;
	     timer->collected + context->is_call_unrecorded < timer->begun;) {
		if (collect_one(context))
			naps = 0;
		else if (!wait || !capture_nap(&naps))
			break;
	}
}
