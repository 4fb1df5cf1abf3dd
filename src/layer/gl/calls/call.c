/* What happens around each GL call. */
#include <fnmatch.h>

#include "layer/gl/calls/profiler.h"
#include "util/name-list.h"

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

call_pointer call_direct[CALL_MAX_WRAPPERS];

static call_pointer reals[CALL_MAX_WRAPPERS];
static bool is_selected[CALL_MAX_WRAPPERS];
static _Thread_local const char *looked_up; /* what the program is asking GetProcAddress for */

static int
compare_name(const void *name, const void *function)
{
	return strcmp(name, ((const struct call_function *)function)->name);
}

int
call_find_function(const char *name)
{
	const struct call_function *found =
		bsearch(name, call_functions, call_function_count, sizeof(*found), compare_name);

	return found ? (int)(found - call_functions) : -1;
}

static void
load_options(void)
{
	char glob[NAME_LIST_NAME_BYTES];

	capture_options_load();

	/* A trace may have another platform's functions. */
	for (const char *at = capture_options.globs;
	     !capture_options.is_replay && name_list_next(&at, glob);) {
		unsigned int function = 0;

		while (function < call_function_count &&
		       fnmatch(glob, call_functions[function].name, 0))
			function++;
		if (function == call_function_count)
			layer_log("warning: no function of GL, EGL or GLX matches \"%s\"", glob);
	}
}

/* Like the stubs that GL's dispatch has for functions that the driver lacks. */
static intptr_t
do_nothing(void)
{
	return 0;
}

/* A display list that is recorded goes to the programs that its draws have. */
static bool
is_followed(const struct call_function *about)
{
	return about->role != ROLE_NONE ||
	       (about->kind == PQ_CALL_DRAW &&
		(capture_options_include("glCallList") || capture_options_include("glCallLists")));
}

static void
set_real(unsigned int function, call_pointer real)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct call_function *about = &call_functions[function];

	pthread_once(&once, load_options);
	if (strcmp(about->name, "glFrameTerminatorGREMEDY") == 0)
		real = (call_pointer)do_nothing;
	STORE(is_selected[function], capture_options.is_on && capture_options_include(about->name));
	STORE(reals[function], real);
	if (!capture_options.is_on || (!LOAD(is_selected[function]) && !is_followed(about)))
		STORE(call_direct[function], real);
}

static call_pointer
find_real(unsigned int function)
{
	if (LOAD(reals[function]))
		return LOAD(reals[function]);

	const char *name = call_functions[function].name;
	call_pointer real = layer_gl_find_hook(name);
	if (!real)
		real = layer_gl_next(name);
	if (!real || real == call_functions[function].wrapper)
		return (call_pointer)do_nothing;
	set_real(function, real);
	return LOAD(reals[function]);
}

/* By which a program that never swaps marks its frames. Drivers leave it to debuggers. */
const char *const layer_gl_extra_extension = "GL_GREMEDY_frame_terminator";

pq_gl_function
layer_gl_wrap(const char *name, pq_gl_function real)
{
	int function = call_find_function(name);

	/* What a driver looks up for itself is none of the program's. */
	if (function < 0 ||
	    (capture_this_thread && capture_this_thread->is_inside && looked_up != name))
		return real;

	if (real != call_functions[function].wrapper && !LOAD(reals[function]))
		set_real((unsigned int)function, real);
	return LOAD(call_direct[function]) ? LOAD(call_direct[function])
					   : call_functions[function].wrapper;
}

static bool
has_gpu_work(enum pq_call_kind kind)
{
	return kind != PQ_CALL_OTHER && kind != PQ_CALL_COMPILE && kind != PQ_CALL_WAIT;
}

static bool
has_counters(enum pq_call_kind kind)
{
	return capture_options.set_name && (kind == PQ_CALL_DRAW || kind == PQ_CALL_DISPATCH ||
					    kind == PQ_CALL_CLEAR || kind == PQ_CALL_BLIT);
}

/* Lets the thread's later calls of the function take the short way, if they need nothing more. */
static void
allow_plain(struct capture_thread *thread, unsigned int function)
{
	enum pq_call_kind kind = call_functions[function].kind;

	if (call_functions[function].role != ROLE_NONE || call_functions[function].has_object ||
	    has_counters(kind) || kind == PQ_CALL_WAIT || kind == PQ_CALL_DISPATCH ||
	    (has_gpu_work(kind) && capture_options.wants_gpu) || capture_options.wants_thread_cpu ||
	    capture_options.is_replay)
		return;
	thread->plain[function] = 1 + (has_gpu_work(kind) ? PQ_GAP_NOT_ASKED : PQ_GAP_NONE);
}

/* Numbers the call, and tells whether it is to be recorded. */
static bool
admit(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	if (capture_options.is_replay)
		return call_replay_match(call);
	if (!LOAD(is_selected[call->function]) ||
	    !capture_call_admit(&call->timed, about->name, about->kind))
		return false;
	allow_plain(call->timed.thread, call->function);
	return true;
}

static void
begin_span(struct call_context *context, enum pq_call_kind kind, uint64_t now_ns)
{
	if (capture_options.wants_batches)
		call_batches_prepare(context);
	if (has_counters(kind))
		call_counters_begin(context);
	if (capture_options.wants_gpu)
		call_timer_begin(context, kind, now_ns);
}

static uint16_t
end_span(struct call_context *context, enum pq_call_kind kind, uint64_t number)
{
	uint16_t flags = capture_options.wants_gpu ? call_timer_end(context, number)
						   : capture_gap_flags(PQ_GAP_NOT_ASKED);

	return has_counters(kind) ? flags | call_counters_end(context, number) : flags;
}

/* Starts measuring the GPU's work. From glBegin to glEnd is one span, which goes to glEnd. */
static void
begin_gpu_work(struct call_context *context, struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	bool is_begin = about->role == ROLE_BEGIN;

	if (is_begin ? !capture_options_include_frame(capture_get_frame()) ||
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
		begin_span(context, is_begin ? PQ_CALL_DRAW : about->kind, call->timed.entered_ns);
		context->span_kind = is_begin ? PQ_CALL_DRAW : about->kind;
	}
}

static void
end_gpu_work(struct call_context *context, struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	if (!context || !context->span_kind || about->role == ROLE_BEGIN ||
	    (context->is_in_primitive && about->role != ROLE_END))
		return;

	call->timed.flags =
		end_span(context, context->span_kind,
			 call->timed.is_recorded ? call->timed.number : PQ_CALL_UNKNOWN);
	context->span_kind = PQ_CALL_OTHER;

	/* Or the closing timestamp would sit in a batch until the next frame is submitted. */
	if (about->kind == PQ_CALL_SWAP && call->timed.flags & PQ_CALL_GPU_FOLLOWS)
		context->gl->Flush();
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

	call_pointer real = find_real(function);
	call->function = (uint16_t)function;
	call->timed.thread = NULL;
	if (!LOAD(call_direct[function]) && capture_options.is_on &&
	    capture_call_enter(&call->timed)) {
		call->context = call_context_get();
		call->ends_trace_frame = false;
		looked_up =
			about->role == ROLE_GET_PROC_ADDRESS ? (void *)call->arguments[0] : NULL;

		call->timed.is_recorded = admit(call);
		if (!keeps_state(call)) {
			struct capture_state state =
				call_context_get_state(call->context, about->kind);

			call_follow_before(call, &state);
			call->timed.is_recorded =
				call->timed.is_recorded &&
				capture_thread_write_state(call->timed.thread, &state);
		}
		begin_gpu_work(call->context, call);
		capture_call_start(&call->timed);
	}
	errno = saved_errno;
	return real;
}

call_pointer
call_enter(struct call *call, unsigned int function)
{
	return capture_call_enter_plain(&call->timed, function) ? LOAD(reals[function])
								: enter_fully(call, function);
}

static __attribute__((noinline)) void
leave_fully(struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	int saved_errno = errno;

	capture_call_stop(&call->timed);
	if (about->role == ROLE_MAKE_CURRENT)
		call->context = call_context_get();
	end_gpu_work(call->context, call);
	if (call->timed.is_recorded && !capture_options.is_earlier_pass) {
		struct capture_subject subject;

		if (about->has_object)
			subject = call_describe_object(call);
		capture_call_record(&call->timed, about->kind, about->has_object ? &subject : NULL);
	}

	/* After the record: a call belongs to the state and the frame in which it began. */
	call_follow_after(call);
	if (keeps_state(call)) {
		capture_call_leave(&call->timed, NULL);
	} else {
		const struct capture_state state =
			call_context_get_state(call->context, PQ_CALL_OTHER);

		capture_call_leave(&call->timed, &state);
	}

	/* A list must see its draws, so they are not plain. */
	if (call->context && call->context->list_mode)
		call->timed.thread->ready_frame = CAPTURE_NO_FRAME;
	errno = saved_errno;
}

void
call_leave(struct call *call)
{
	struct capture_thread *thread = call->timed.thread;

	if (thread && call->timed.is_plain) {
		capture_call_write(&call->timed, capture_clock_now_ns(&thread->clock));
		thread->is_inside = false;
	} else if (thread) {
		leave_fully(call);
	}
}
