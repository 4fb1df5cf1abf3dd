/* What happens around each GL call. */
#include "layer/gl/calls/profiler.h"

/* Lets the thread's later calls of the function take the short way, if they need nothing more. */
static void
allow_plain(struct capture_thread *thread, unsigned int function)
{
	const struct call_function *about = &call_functions[function];

	if (about->role == ROLE_NONE && !about->has_object && !capture_options.wants_thread_cpu &&
	    !capture_options.is_replay)
		thread->plain[function] = call_gpu_get_plain(about->kind);
}

/* Counts the call, and tells whether it is to be recorded. */
static bool
admit(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	if (capture_options.may_pause && (about->kind == PQ_CALL_WAIT || about->role != ROLE_NONE))
		capture_frames_follow_pause();
	if (about->role == ROLE_NEW_LIST)
		call_stop_passing(true);
	if (capture_get_mode() == CAPTURE_PAUSED_FRAME)
		call_pass_while_paused(call->function);
	if (capture_options.is_replay)
		return call_replay_match(call);
	if (!call_is_selected(call->function) ||
	    !capture_call_admit(&call->timed, about->name, about->kind))
		return false;
	allow_plain(call->timed.thread, call->function);
	return true;
}

/* Whether the thread's records already hold for this call, and will after it. */
static bool
keeps_state(const struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	return about->role == ROLE_NONE && about->kind != PQ_CALL_DISPATCH &&
	       call->timed.thread->ready_frame == capture_get_frame();
}

static __attribute__((noinline)) call_pointer
enter_fully(struct call *call, unsigned int function)
{
	const struct call_function *about = &call_functions[function];
	int saved_errno = errno;

	call_pointer real = call_find_real(function);
	call->function = call->timed.function = (uint16_t)function;
	call->timed.thread = NULL;
	if (!call_get_direct(function) && capture_options.is_on &&
	    capture_call_enter(&call->timed)) {
		call->context = call_context_get();
		call->ends_trace_frame = false;
		call_looked_up =
			about->role == ROLE_GET_PROC_ADDRESS ? (void *)call->arguments[0] : NULL;

		call->timed.is_recorded = admit(call);
		call->state = call_context_get_state(call->context, about->kind);
		if (!keeps_state(call)) {
			call_follow_before(call);
			call->timed.is_recorded =
				call->timed.is_recorded &&
				capture_thread_write_place(call->timed.thread, &call->state);
		}
		if (capture_options.wants_state)
			call_inspect_before(call);
		call_gpu_begin(call);
		if (call_experiment_begin(call))
			real = (call_pointer)call_do_nothing;
		capture_call_start(&call->timed);
	}
	errno = saved_errno;
	return real;
}

call_pointer
call_enter(struct call *call, unsigned int function)
{
	struct capture_thread *thread = capture_thread_get_ready();

	if (thread && thread->plain[function])
		capture_call_enter_plain(&call->timed, thread, function);
	else if (!thread || !thread->is_light || !call_light_enter(call, thread, function))
		return enter_fully(call, function);
	return call_get_real(function);
}

static void
record(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	struct capture_thread *thread = call->timed.thread;
	struct capture_subject subject;

	if (about->has_object)
		subject = call_describe_object(call);
	capture_call_extend(&call->timed);
	capture_call_record(&call->timed, about->kind, &call->state,
			    about->has_object ? &subject : NULL);
	if (about->role == ROLE_FLUSH && !thread->has_swapped)
		capture_sums_write(thread);
}

static __attribute__((noinline)) void
leave_fully(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	int saved_errno = errno;

	capture_call_stop(&call->timed);
	if (about->role == ROLE_MAKE_CURRENT)
		call->context = call_context_get();
	call_experiment_end(call);
	call_gpu_end(call);
	if (capture_options.wants_state)
		call_inspect_stop(call);
	if (call->timed.is_recorded && !capture_options.is_earlier_pass)
		record(call);

	/* After the record: a call belongs to the state and the frame in which it began. */
	call_follow_after(call);
	if (capture_options.wants_state)
		call_inspect_after(call);
	if (about->role == ROLE_SWAP)
		call_experiment_end_frame(call);
	if (capture_get_mode() != CAPTURE_PAUSED_FRAME)
		call_stop_passing(false);

	struct call_context *context = call->context;
	if (keeps_state(call)) {
		capture_call_leave(&call->timed, NULL);
	} else {
		const struct capture_state state = call_context_get_state(context, PQ_CALL_OTHER);

		capture_call_leave(&call->timed, &state);
	}

	/* A list must see its draws, so they are not plain. */
	if (context && context->list_mode)
		call->timed.thread->ready_frame = CAPTURE_NO_FRAME;
	if (context)
		context->part = NULL;
	call_light_context = call_context_is_usable(context) ? context : NULL;
	errno = saved_errno;
}

static __attribute__((noinline)) void
leave_sampled(struct capture_call *call)
{
	uint64_t end_ns = capture_clock_now_ns(&call->thread->clock);

	if (!capture_tally_add(call->thread, call->function, call->start_ns,
			       end_ns - call->start_ns))
		call_light_record(call, call_context_get(), end_ns);
}

void
call_leave(struct call *call)
{
	struct capture_call *timed = &call->timed;

	if (!timed->thread)
		return;
	if (timed->way == CAPTURE_LONG) {
		leave_fully(call);
		return;
	}
	if (timed->way == CAPTURE_PLAIN)
		capture_call_write(timed, capture_clock_now_ns(&timed->thread->clock));
	else if (timed->way == CAPTURE_ADAPTED)
		call_light_leave(call);
	else if (timed->way == CAPTURE_SAMPLED)
		leave_sampled(timed);
	capture_call_end(timed);
}
