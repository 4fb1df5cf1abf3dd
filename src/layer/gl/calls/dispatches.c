/*
 * GPU times of dispatches on drivers that run them in a queue of their own, where GL's timestamps
 * do not go. A span is what the driver submits there between two flushes: one dispatch, or in a
 * light frame a run of all those that come before the program itself flushes.
 */
#include "layer/drm/compute.h"
#include "layer/drm/hook.h"
#include "layer/gl/calls/profiler.h"
#include "layer/gl/sink.h"

#define SPAN_COUNT 1024

/* What two flushes and their brackets are taken to cost a frame, for a detailed one's budget. */
#define FLUSH_COST_NS 200000

/* A batch's own start and end lie inside its brackets, and may take this long. */
#define BATCH_NS 10000

/* Of a program that never flushes. */
#define LONGEST_RUN_NS (100 * NS_PER_MS)

struct span {
	uint64_t first_batch, end_batch;
	uint64_t begun_ns;
	uint64_t number, key; /* of a call */
	uint32_t part_count;  /* of a run */
};

struct call_dispatches {
	struct layer_queue *render;
	struct compute_queue *queue; /* NULL if it cannot be watched */
	uint64_t begun, collected;
	bool is_open; /* the span of a call */
	struct capture_toll flushing;
	struct capture_runs runs;
	struct span spans[SPAN_COUNT];
};

static struct span *
get_span(struct call_dispatches *dispatches, uint64_t index)
{
	return &dispatches->spans[index % SPAN_COUNT];
}

/* Gives the number of batches that the compute queue has had by then. */
static uint64_t
flush(struct call_context *context)
{
	uint64_t start_ns = capture_clock_now_ns(&capture_this_thread->clock);

	layer_gl_submit_work();
	capture_thread_pay(capture_this_thread, &context->dispatches->flushing, start_ns);
	call_timer_note_flush(context, start_ns);
	return compute_queue_get_count(context->dispatches->queue);
}

void
call_dispatches_end_run(struct call_context *context)
{
	struct call_dispatches *dispatches = context->dispatches;

	if (!dispatches || !dispatches->runs.is_open)
		return;

	struct span *span = get_span(dispatches, dispatches->begun++);
	call_gpu_end_run(context);
	span->part_count = capture_runs_close(&dispatches->runs);
	span->end_batch = flush(context);
}

static bool
collect_one(struct call_dispatches *dispatches)
{
	const struct span *span = get_span(dispatches, dispatches->collected);
	uint64_t batch_count = span->end_batch - span->first_batch;
	struct capture_span work = { .is_run = span->part_count, .begun_ns = span->begun_ns };
	struct pq_call_rough_gpu_record time = { { capture_get_process_id(), PQ_GAP_COMPUTE_QUEUE,
						   0, PQ_CALL_UNKNOWN, PQ_CALL_UNKNOWN,
						   PQ_CALL_UNKNOWN } };
	struct compute_time found;

	int ret = compute_queue_read(dispatches->queue, span->first_batch, span->end_batch, &found);
	if (ret == -EAGAIN)
		return false;
	dispatches->collected++;
	if (!ret) {
		time.gpu.gap = PQ_GAP_NONE;
		time.gpu.start_ns = batch_count ? found.start_ns : span->begun_ns;
		time.gpu.gpu_ns = found.gpu_ns;
	}
	if (!ret && found.idle_ns + batch_count * BATCH_NS > found.gpu_ns / 10) {
		time.doubt = PQ_DOUBT_WHOLE_BATCH;
		time.error_ns = MIN(found.idle_ns + batch_count * BATCH_NS, found.gpu_ns);
	}
	if (!ret && batch_count && capture_options.wants_batches)
		work.submission =
			batch_count == 1
				? (struct capture_submission){ found.submitted_ns }
				: (struct capture_submission){ .gap = PQ_CALL_BATCH_COMPUTE };
	if (work.is_run)
		capture_runs_record(&dispatches->runs, span->part_count, &work, time);
	else
		capture_span_record(&work, time, span->number);
	if (span->key)
		capture_runs_learn(&dispatches->runs, span->key, &time);
	return true;
}

void
call_dispatches_collect(struct call_dispatches *dispatches, bool wait)
{
	for (unsigned int naps = 0; dispatches && dispatches->collected < dispatches->begun;) {
		if (collect_one(dispatches))
			naps = 0;
		else if (!wait || !capture_nap(&naps))
			break;
	}
}

void
call_dispatches_destroy(struct call_dispatches *dispatches)
{
	if (!dispatches)
		return;
	compute_queue_close(dispatches->queue);
	layer_queue_put(dispatches->render);
	capture_runs_release(&dispatches->runs);
	free(dispatches);
}

static struct call_dispatches *
create(const struct pq_gl *gl)
{
	struct call_dispatches *dispatches = calloc(1, sizeof(*dispatches));

	if (!dispatches || !(dispatches->render = layer_gl_find_queue(gl)))
		return dispatches;

	const struct layer_queue render = layer_queue_read(dispatches->render);
	struct pq_device *device = layer_device_get(render.fd);
	if (device)
		dispatches->queue = compute_queue_open(device, &render.target);
	dispatches->runs.stamp_cost_ns = FLUSH_COST_NS / 2;
	return dispatches;
}

/* Why no span can begin, if that is so. */
static enum pq_call_gap
prepare(struct call_context *context)
{
	struct call_dispatches *dispatches = context->dispatches;

	/* After a hang, a driver replaces its hardware context. */
	if (dispatches && dispatches->render && layer_queue_read(dispatches->render).is_destroyed) {
		call_dispatches_end_run(context);
		call_dispatches_collect(dispatches, false);
		call_dispatches_destroy(dispatches);
		dispatches = NULL;
	}
	context->dispatches = dispatches = dispatches ? dispatches : create(context->gl);
	if (!dispatches || !dispatches->queue)
		return PQ_GAP_COMPUTE_QUEUE;
	if (dispatches->begun - dispatches->collected >= SPAN_COUNT / 2)
		call_dispatches_collect(dispatches, false);
	return dispatches->begun - dispatches->collected + 2 > SPAN_COUNT ? PQ_GAP_POOL_FULL
									  : PQ_GAP_NONE;
}

/* A run needs no flush before it: the one that ended the last span has emptied the queue. */
static void
begin_span(struct call_context *context, const struct capture_job *job, bool is_run)
{
	struct call_dispatches *dispatches = context->dispatches;

	call_dispatches_end_run(context);
	*get_span(dispatches, dispatches->begun) = (struct span){
		.first_batch = is_run ? compute_queue_get_count(dispatches->queue) : flush(context),
		.begun_ns = job->now_ns,
		.key = !is_run && job->work ? job->work->key : 0,
	};
	dispatches->is_open = !is_run;
}

static uint16_t
begin_time(struct call_context *context, struct capture_job *job, bool is_counted)
{
	/* The driver may submit its render batch for a dispatch, and a run must not wait for that.
	 */
	call_gpu_end_run(context);

	enum pq_call_gap gap = prepare(context);
	if (gap)
		return capture_gap_flags(gap);

	struct call_dispatches *dispatches = context->dispatches;
	if (is_counted)
		dispatches->runs.counters_cost_ns = call_counters_get_cost_ns(context->counters);

	enum capture_plan plan = capture_options.is_light
					 ? capture_runs_plan(&dispatches->runs, job)
					 : CAPTURE_TIME_ALONE;
	if (plan == CAPTURE_NO_ROOM) {
		call_dispatches_end_run(context);
		return capture_gap_flags(PQ_GAP_POOL_FULL);
	}
	if (plan != CAPTURE_JOIN_RUN && plan != CAPTURE_NEW_RUN) {
		begin_span(context, job, false);
		return 0;
	}
	if (!dispatches->runs.is_open ||
	    job->now_ns - get_span(dispatches, dispatches->begun)->begun_ns > LONGEST_RUN_NS)
		begin_span(context, job, true);
	capture_runs_join(&dispatches->runs, job);
	return PQ_CALL_IN_RUN;
}

uint16_t
call_dispatches_begin(struct call_context *context, struct capture_job *job, bool is_counted)
{
	uint16_t flags = capture_options.wants_gpu ? begin_time(context, job, is_counted)
						   : capture_gap_flags(PQ_GAP_NOT_ASKED);

	context->is_span_counted = is_counted && !(flags & PQ_CALL_IN_RUN);
	if (context->is_span_counted)
		call_counters_begin(context);
	else if (is_counted)
		flags |= PQ_CALL_NOT_SAMPLED;
	context->is_dispatching = true;
	return flags;
}

static uint16_t
end_time(struct call_context *context, struct capture_call *call)
{
	struct call_dispatches *dispatches = context->dispatches;

	if (!dispatches || !dispatches->is_open)
		return 0;

	struct span *span = get_span(dispatches, dispatches->begun++);
	dispatches->is_open = false;
	span->number = capture_call_get_number(call);
	span->end_batch = flush(context);
	return PQ_CALL_GPU_FOLLOWS;
}

uint16_t
call_dispatches_end(struct call_context *context, struct capture_call *call)
{
	if (!context->is_dispatching)
		return 0;
	context->is_dispatching = false;

	uint16_t flags = end_time(context, call);
	return context->is_span_counted
		       ? flags | call_counters_end(context, capture_call_get_number(call))
		       : flags;
}
