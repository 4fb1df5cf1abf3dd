/* What is measured of the GPU's work around a call: a span of its own, or its place in a run. */
#include "layer/gl/calls/profiler.h"

/* In a light frame a smaller upload has no time of its own, but lies in the run around it. */
#define LEAST_TIMED_UPLOAD_BYTES 65536

static bool
has_gpu_work(enum pq_call_kind kind)
{
	return kind != PQ_CALL_OTHER && kind != PQ_CALL_COMPILE && kind != PQ_CALL_WAIT;
}

static bool
has_counters(enum pq_call_kind kind)
{
	return capture_options.set_names && (kind == PQ_CALL_DRAW || kind == PQ_CALL_DISPATCH ||
					     kind == PQ_CALL_CLEAR || kind == PQ_CALL_BLIT);
}

uint8_t
call_gpu_get_plain(enum pq_call_kind kind)
{
	if (has_counters(kind) || kind == PQ_CALL_WAIT || kind == PQ_CALL_DISPATCH ||
	    (has_gpu_work(kind) && (capture_options.wants_gpu || capture_options.is_light)))
		return 0;
	return 1 + (has_gpu_work(kind) ? PQ_GAP_NOT_ASKED : PQ_GAP_NONE);
}

void
call_gpu_end_run(struct call_context *context)
{
	context->part = NULL;
	if (context->runs && context->runs->is_open)
		call_timer_end_run(context, capture_runs_close(context->runs));
}

static void
begin_span(struct call_context *context, enum pq_call_kind kind, uint64_t key, bool is_counted)
{
	if (capture_options.wants_batches)
		call_batches_prepare(context);
	if (is_counted)
		call_counters_begin(context);
	if (capture_options.wants_gpu)
		call_timer_begin(context, kind, key);
	context->span_kind = kind;
	context->is_span_counted = is_counted;
}

static uint16_t
join_run(struct call_context *context, const struct capture_job *job, bool is_new)
{
	if (is_new) {
		call_gpu_end_run(context);
		if (capture_options.wants_batches)
			call_batches_prepare(context);
		if (!call_timer_begin_run(context, job->kind, job->now_ns))
			return call_timer_get_gap_flags(context);
	}
	context->part = capture_runs_join(context->runs, job);
	return PQ_CALL_IN_RUN;
}

uint16_t
call_gpu_plan(struct call_context *context, struct capture_job *job)
{
	uint16_t uncounted =
		has_counters(job->kind) && !job->thread->is_light ? PQ_CALL_NOT_SAMPLED : 0;

	context->part = NULL;
	if (!context->runs && !(context->runs = calloc(1, sizeof(*context->runs))))
		return capture_gap_flags(PQ_GAP_POOL_FULL);
	call_timer_tell_costs(context->timer, context->runs);
	if (!job->thread->is_light) {
		context->runs->counters_cost_ns = call_counters_get_cost_ns(context->counters);
		/* A draw that is timed alone has two timestamps, and its state. */
		context->runs->stamp_cost_ns += call_inspector_get_cost_ns(context->inspector) / 2;
	}

	enum capture_plan plan = capture_runs_plan(context->runs, job);
	if (plan == CAPTURE_NO_ROOM) {
		call_gpu_end_run(context);
		return uncounted | capture_gap_flags(PQ_GAP_POOL_FULL);
	}
	if (context->must_time_alone && (plan == CAPTURE_JOIN_RUN || plan == CAPTURE_NEW_RUN)) {
		plan = CAPTURE_TIME_ALONE;
		context->runs->load.draws++;
	}
	if (plan == CAPTURE_JOIN_RUN || plan == CAPTURE_NEW_RUN)
		return uncounted |
		       (capture_options.wants_gpu ? join_run(context, job, plan == CAPTURE_NEW_RUN)
						  : capture_gap_flags(PQ_GAP_NOT_ASKED));
	call_gpu_end_run(context);
	begin_span(context, job->kind, job->work->key, uncounted && plan == CAPTURE_COUNT_ALONE);
	return plan == CAPTURE_COUNT_ALONE ? 0 : uncounted;
}

static bool
is_worth_timing(const struct call *call, enum pq_call_kind kind)
{
	uint64_t size_bytes = kind == PQ_CALL_TEXTURE_UPLOAD || kind == PQ_CALL_BUFFER_UPLOAD
				      ? call_upload_get_size_bytes(&call->upload)
				      : LEAST_TIMED_UPLOAD_BYTES;

	return kind != PQ_CALL_SWAP && kind != PQ_CALL_BIND_FRAMEBUFFER &&
	       size_bytes >= LEAST_TIMED_UPLOAD_BYTES && size_bytes != PQ_CALL_UNKNOWN;
}

static uint16_t
begin_work(struct call *call, enum pq_call_kind kind)
{
	struct capture_job job = { call->timed.thread, &call->state, kind, call->function,
				   call->timed.entered_ns };

	if (kind == PQ_CALL_DISPATCH && call->context->computes_aside)
		return call_dispatches_begin(call->context, &job,
					     has_counters(kind) && !job.thread->is_light);
	if (!capture_options.is_light) {
		begin_span(call->context, kind, 0, has_counters(kind));
		return 0;
	}
	return is_worth_timing(call, kind) ? call_gpu_plan(call->context, &job) : PQ_CALL_IN_RUN;
}

/* A run that stayed open would take in the time that the GPU then spends idle. */
static void
prepare_for_pause(struct call_context *context, const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	bool is_flush = about->role == ROLE_FLUSH || about->role == ROLE_SWAP;

	if (about->role == ROLE_SWAP ||
	    ((is_flush || about->kind == PQ_CALL_WAIT) && context->runs && context->runs->is_open &&
	     capture_runs_spend(context->runs, CAPTURE_FOR_WAITS)))
		call_gpu_end_run(context);
	if (!is_flush)
		return;
	call_dispatches_end_run(context);
	call_timer_note_flush(context, capture_clock_now_ns(&call->timed.thread->clock));
}

/* From glBegin to glEnd is one span, which goes to glEnd. */
void
call_gpu_begin(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;
	bool is_begin = about->role == ROLE_BEGIN;

	if (call_context_is_usable(context) && !context->list_mode)
		prepare_for_pause(context, call);
	if (is_begin ? capture_get_mode() < CAPTURE_LIGHT_FRAME ||
			       (capture_options.is_filtered && !capture_options_include("glEnd"))
		     : !call->timed.is_recorded || !has_gpu_work(about->kind))
		return;

	if (!context) {
		call->timed.flags = is_begin ? 0 : capture_gap_flags(PQ_GAP_NO_CONTEXT);
	} else if (context->list_mode ||
		   (call_role_calls_lists(about->role) && context->group->lists_split_primitives)) {
		/* Our queries would become part of the list, or fall inside a primitive. */
		if (!is_begin && context->list_mode != GL_COMPILE)
			call->timed.flags = capture_gap_flags(PQ_GAP_IN_LIST);
	} else if (!context->is_in_primitive && about->role != ROLE_END) {
		context->work_flags = begin_work(call, is_begin ? PQ_CALL_DRAW : about->kind);
		context->has_work = true;
	}
}

/*
 * llvmpipe shades vertices, and does all of a dispatch, in the calling thread. A quick draw is the
 * driver's overhead, as on any GPU. It also renders a run's draws before that has ended, if a call
 * in the run needs their result or an object that they use.
 */
void
call_gpu_note_inline(struct call_context *context, const struct capture_call *call,
		     enum pq_call_kind kind)
{
	uint64_t cpu_ns = call->end_ns - call->start_ns;
	bool may_render = context->runs && context->runs->is_open &&
			  (kind == PQ_CALL_TEXTURE_UPLOAD || kind == PQ_CALL_BUFFER_UPLOAD ||
			   kind == PQ_CALL_BLIT || kind == PQ_CALL_WAIT);

	if (context->gl->is_software && (call_kind_is_shaded(kind) || may_render) &&
	    cpu_ns >= CAPTURE_SLOW_NS)
		call_timer_add_inline(context, cpu_ns);
}

static uint16_t
end_span(struct call_context *context, struct capture_call *call)
{
	uint64_t number = call->is_recorded ? capture_call_get_number(call) : PQ_CALL_UNKNOWN;
	uint16_t flags = capture_options.wants_gpu ? call_timer_end(context, number)
						   : capture_gap_flags(PQ_GAP_NOT_ASKED);

	context->span_kind = PQ_CALL_OTHER;
	context->is_call_unrecorded = flags & PQ_CALL_GPU_FOLLOWS;
	return context->is_span_counted ? flags | call_counters_end(context, number) : flags;
}

void
call_gpu_end(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct call_context *context = call->context;
	struct capture_call *timed = &call->timed;

	if (!context)
		return;
	if (context->has_work && about->role != ROLE_BEGIN &&
	    (!context->is_in_primitive || about->role == ROLE_END)) {
		call_gpu_note_inline(context, timed, about->kind);
		timed->flags = context->work_flags;
		timed->flags |= context->span_kind ? end_span(context, timed)
						   : call_dispatches_end(context, timed);
		context->has_work = false;
	}

	/* A call that has waited for the GPU has submitted what it waited for. */
	if (about->kind == PQ_CALL_WAIT && timed->end_ns - timed->start_ns >= CAPTURE_SLOW_NS) {
		call_gpu_note_inline(context, timed, about->kind);
		call_timer_note_flush(context, timed->start_ns);
	}

	/*
	 * The driver has just flushed, so asking for results makes it do nothing more. What a
	 * detailed frame gave the GPU and us to do must not slow the next.
	 */
	if (about->kind == PQ_CALL_SWAP || about->kind == PQ_CALL_WAIT)
		call_context_collect(context, about->kind == PQ_CALL_SWAP &&
						      capture_get_mode() == CAPTURE_DETAILED_FRAME);
	context->is_call_unrecorded = false;
}
