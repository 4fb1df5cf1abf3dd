/* What happens around each call. Most calls are plain: two readings of the clock and one record. */
#include "layer/gl/calls/recorder.h"

/* Less of our own time than this waits for a later record to carry it. */
#define OVERHEAD_WORTH_A_RECORD_NS 2000

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

call_pointer call_direct[CALL_MAX_WRAPPERS];

static call_pointer reals[CALL_MAX_WRAPPERS];
static bool is_selected[CALL_MAX_WRAPPERS];
static uint64_t next_number;

/* Like the stubs that GL's dispatch has for functions that the driver lacks. */
static intptr_t
do_nothing(void)
{
	return 0;
}

static void
set_real(unsigned int function, call_pointer real)
{
	const struct call_function *about = &call_functions[function];

	STORE(is_selected[function], call_options.is_on && call_options_include(about->name));
	STORE(reals[function], real);
	if (!call_options.is_on || (!LOAD(is_selected[function]) && about->role == ROLE_NONE))
		STORE(call_direct[function], real);
}

static call_pointer
find_real(unsigned int function)
{
	if (LOAD(reals[function]))
		return LOAD(reals[function]);

	const char *name = call_functions[function].name;
	call_pointer real = call_find_hook(name);
	if (!real)
		real = layer_gl_next(name);
	if (!real || real == call_functions[function].wrapper)
		return (call_pointer)do_nothing;
	set_real(function, real);
	return real;
}

pq_gl_function
layer_gl_wrap(const char *name, pq_gl_function real)
{
	int function = call_find_function(name);

	/* What a driver looks up for itself is none of the program's. */
	if (function < 0 || (call_this_thread && call_this_thread->is_inside &&
			     call_this_thread->looked_up != name))
		return real;

	call_options_load();
	if (real != call_functions[function].wrapper && !LOAD(reals[function]))
		set_real((unsigned int)function,
			 call_find_hook(name) ? call_find_hook(name) : real);
	return LOAD(call_direct[function]) && !call_find_hook(name)
		       ? real
		       : call_functions[function].wrapper;
}

static inline void
write_call(const struct call *call, uint64_t end_ns)
{
	struct pq_call_record *record = pq_spool_reserve(PQ_RECORD_CALL, sizeof(*record));

	if (record) {
		*record = (struct pq_call_record){
			.thread = call->thread->id,
			.function = call->recorded_as,
			.flags = call->flags,
			.number = call->number,
			.start_ns = call->start_ns,
			.cpu_ns = end_ns - call->start_ns,
		};
		pq_spool_commit();
	}
}

static bool
is_upload(enum pq_call_kind kind)
{
	return kind == PQ_CALL_TEXTURE_UPLOAD || kind == PQ_CALL_BUFFER_UPLOAD;
}

static bool
has_gpu_work(enum pq_call_kind kind)
{
	return kind != PQ_CALL_OTHER && kind != PQ_CALL_COMPILE && kind != PQ_CALL_WAIT;
}

static bool
has_counters(enum pq_call_kind kind)
{
	return call_options.set_name && (kind == PQ_CALL_DRAW || kind == PQ_CALL_DISPATCH ||
					 kind == PQ_CALL_CLEAR || kind == PQ_CALL_BLIT);
}

static uint16_t
gap_flags(enum pq_call_gap gap)
{
	return (uint16_t)(gap << PQ_CALL_GPU_GAP_SHIFT);
}

/* Lets the thread's later calls of the function take the short way, if they need nothing more. */
static void
allow_plain(struct call_thread *thread, unsigned int function)
{
	enum pq_call_kind kind = call_functions[function].kind;

	if (call_functions[function].role != ROLE_NONE || is_upload(kind) || has_counters(kind) ||
	    kind == PQ_CALL_WAIT || kind == PQ_CALL_DISPATCH ||
	    (has_gpu_work(kind) && call_options.wants_gpu) || call_options.wants_thread_cpu ||
	    call_options.is_replay)
		return;
	thread->plain[function] = 1 + (has_gpu_work(kind) ? PQ_GAP_NOT_ASKED : PQ_GAP_NONE);
}

/* Numbers the call, and tells whether it is to be recorded. */
static bool
admit(struct call_thread *thread, struct call *call)
{
	const struct call_function *about = &call_functions[call->function];

	if (call_options.is_replay)
		return call_replay_match(thread, call);
	if (!LOAD(is_selected[call->function]))
		return false;

	call->number = __atomic_fetch_add(&next_number, 1, __ATOMIC_RELAXED);
	if (!call_options_include_frame(call_get_frame()) ||
	    !call_thread_declare(thread, call->function, about->name, about->kind))
		return false;
	allow_plain(thread, call->function);
	return true;
}

static void
begin_span(struct call_context *context, enum pq_call_kind kind, uint64_t now_ns)
{
	if (has_counters(kind))
		call_counters_begin(context);
	if (call_options.wants_gpu)
		call_timer_begin(context, kind == PQ_CALL_DRAW && call_options.wants_pixels,
				 now_ns);
}

static uint16_t
end_span(struct call_context *context, enum pq_call_kind kind, uint64_t number)
{
	uint16_t flags = call_options.wants_gpu ? call_timer_end(context, number)
						: gap_flags(PQ_GAP_NOT_ASKED);

	return has_counters(kind) ? flags | call_counters_end(context, number) : flags;
}

/* Starts measuring the GPU's work. From glBegin to glEnd is one span, which goes to glEnd. */
static void
begin_gpu_work(struct call_context *context, struct call *call)
{
	const struct call_function *about = &call_functions[call->function];
	bool is_begin = about->role == ROLE_BEGIN;

	if (is_begin ? !call_options_include_frame(call_get_frame()) ||
			       (call_options.is_filtered && !call_options_include("glEnd"))
		     : !call->is_recorded || !has_gpu_work(about->kind))
		return;

	if (!context || !context->is_loaded) {
		call->flags = is_begin ? 0 : gap_flags(PQ_GAP_NO_CONTEXT);
	} else if (context->list_mode ||
		   (about->role == ROLE_CALL_LIST && context->group->lists_split_primitives)) {
		/* Our queries would become part of the list, or fall inside a primitive. */
		if (!is_begin && context->list_mode != GL_COMPILE)
			call->flags = gap_flags(PQ_GAP_IN_LIST);
	} else if (!context->is_in_primitive && about->role != ROLE_END) {
		begin_span(context, is_begin ? PQ_CALL_DRAW : about->kind, call->entered_ns);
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

	call->flags = end_span(context, context->span_kind,
			       call->is_recorded ? call->number : PQ_CALL_UNKNOWN);
	context->span_kind = PQ_CALL_OTHER;

	/* Or the closing timestamp would sit in a batch until the next frame is submitted. */
	if (about->kind == PQ_CALL_SWAP && call->flags & PQ_CALL_GPU_FOLLOWS)
		context->gl.Flush();
}

static __attribute__((noinline)) call_pointer
enter_fully(struct call *call, unsigned int function)
{
	int saved_errno = errno;

	call_options_load();
	call_pointer real = find_real(function);
	struct call_thread *thread =
		LOAD(call_direct[function]) || !call_options.is_on ? NULL : call_thread_obtain();

	call->thread = thread && !thread->is_inside ? thread : NULL;
	if (call->thread) {
		thread->is_inside = true;
		call->is_plain = call->ends_trace_frame = false;
		call->flags = 0;
		call->entered_ns = call_clock_now_ns(&thread->clock);
		call->is_recorded = admit(thread, call);
		thread->is_dispatching = call_functions[function].kind == PQ_CALL_DISPATCH;
		call->is_recorded = call->is_recorded && call_thread_write_state(thread);
		thread->is_dispatching = false;
		call_follow_before(thread, call);
		begin_gpu_work(thread->context, call);
		if (call_options.wants_thread_cpu)
			call->start_thread_cpu_ns = call_thread_cpu_ns();
		call->start_ns = call_clock_now_ns(&thread->clock);
	}
	errno = saved_errno;
	return real;
}

call_pointer
call_enter(struct call *call, unsigned int function)
{
	struct call_thread *thread = call_this_thread;

	call->function = call->recorded_as = (uint16_t)function;
	if (!thread || !thread->plain[function] || thread->is_inside ||
	    thread->ready_frame != call_get_frame())
		return enter_fully(call, function);

	thread->is_inside = true;
	call->thread = thread;
	call->is_plain = true;
	call->flags = gap_flags(thread->plain[function] - 1);
	call->number = __atomic_fetch_add(&next_number, 1, __ATOMIC_RELAXED);
	call->start_ns = call_clock_now_ns(&thread->clock);
	return LOAD(reals[function]);
}

static void
record_fully(struct call *call, uint64_t end_ns, uint64_t thread_cpu_ns)
{
	struct call_thread *thread = call->thread;
	enum pq_call_kind kind = call_functions[call->function].kind;
	struct pq_call_detail_record detail = {
		.thread = thread->id,
		.size_bytes = PQ_CALL_UNKNOWN,
		.thread_cpu_ns = thread_cpu_ns,
		.profiler_ns = thread->overhead_ns,
	};

	if (is_upload(kind))
		call_describe_upload(thread->context, &call->upload, &detail);
	if (is_upload(kind) || call_options.wants_thread_cpu || kind == PQ_CALL_SWAP ||
	    thread->overhead_ns > OVERHEAD_WORTH_A_RECORD_NS) {
		pq_spool_add(PQ_RECORD_CALL_DETAIL, &detail, sizeof(detail), NULL, 0);
		thread->overhead_ns = 0;
	}
	write_call(call, end_ns);
}

static __attribute__((noinline)) void
leave_fully(struct call *call, uint64_t end_ns)
{
	struct call_thread *thread = call->thread;
	int saved_errno = errno;
	uint64_t thread_cpu_ns = call_options.wants_thread_cpu
					 ? call_thread_cpu_ns() - call->start_thread_cpu_ns
					 : PQ_CALL_UNKNOWN;

	end_gpu_work(thread->context, call);
	thread->overhead_ns += call->start_ns - call->entered_ns;
	if (call->is_recorded && !call_options.is_earlier_pass)
		record_fully(call, end_ns, thread_cpu_ns);

	/* After the record: a call belongs to the state and the frame in which it began. */
	call_follow_after(thread, call, end_ns);
	if (call_options_include_frame(call_get_frame())) {
		call_thread_write_state(thread);
		thread->overhead_ns += call_clock_now_ns(&thread->clock) - end_ns;
	} else {
		thread->overhead_ns = 0;
	}
	errno = saved_errno;
}

void
call_leave(struct call *call)
{
	if (!call->thread)
		return;

	uint64_t end_ns = call_clock_now_ns(&call->thread->clock);
	if (call->is_plain)
		write_call(call, end_ns);
	else
		leave_fully(call, end_ns);
	call->thread->is_inside = false;
}

void
call_numbers_forget(void)
{
	next_number = 0;
}
