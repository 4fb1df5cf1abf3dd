/* The short ways for the calls that a light frame has thousands of: draws, and glUseProgram. */
#include "layer/gl/calls/profiler.h"

/* Two readings of the clock take as long as the quickest draws, so in a row of those, few get them.
 */
#define MOST_QUICK_NS 400
#define FIRST_TIMED 16
#define WATCHED_COUNT 4096

_Thread_local struct call_context *call_light_context;

static __attribute__((noinline)) void
plan_draw(struct call *call, uint64_t now_ns)
{
	struct capture_thread *thread = call->timed.thread;
	const struct capture_state state = call_context_get_state(call->context, PQ_CALL_DRAW);
	struct capture_job job = { thread, &state, PQ_CALL_DRAW, call->function, now_ns };
	uint64_t part = call->context->runs ? call->context->runs->next_part : 0;
	int saved_errno = errno;

	thread->waited_ns = 0;
	call->timed.flags = call_gpu_plan(call->context, &job);
	call->timed.start_ns = now_ns;
	call->context->sum = NULL;
	if (!call->context->part || part != call->context->runs->next_part) {
		call->timed.entered_ns = now_ns;
		capture_call_start(&call->timed);
		thread->overhead_ns += call->timed.start_ns - now_ns;
	}
	errno = saved_errno;
}

bool
call_light_enter(struct call *call, struct capture_thread *thread, unsigned int function)
{
	const struct call_function *about = &call_functions[function];
	struct call_context *context = call_light_context;
	bool is_draw = about->kind == PQ_CALL_DRAW && about->role == ROLE_NONE;

	if (!context || !thread->is_declared[function] ||
	    (!is_draw && about->role != ROLE_USE_PROGRAM))
		return false;
	capture_sums_end_grant(thread);

	bool is_counted = !is_draw && capture_call_skip(function);
	call->timed.thread = thread;
	if (!is_counted)
		capture_call_begin(&call->timed, thread, function);
	call->timed.way = CAPTURE_ADAPTED;
	call->function = (uint16_t)function;
	call->context = context;
	call->timed.flags = is_draw ? PQ_CALL_IN_RUN : 0;
	call->timed.start_ns = is_counted ? 0 : capture_clock_now_ns(&thread->clock);
	if (is_draw && context->part)
		capture_runs_count(context->runs, context->part, 1);
	else if (is_draw)
		plan_draw(call, call->timed.start_ns);
	return true;
}

void
call_light_record(struct capture_call *call, struct call_context *context, uint64_t end_ns)
{
	enum pq_call_kind kind = call_functions[call->function].kind;
	const struct capture_state state = call_context_get_state(context, kind);
	int saved_errno = errno;

	call->end_ns = end_ns;
	call->number = PQ_CALL_UNKNOWN;
	capture_sums_end_grant(call->thread);

	struct pq_call_sum_record *sum = capture_call_record(call, kind, &state, NULL);
	if (context) {
		call_gpu_note_inline(context, call, kind);
		context->sum = sum;
	}
	errno = saved_errno;
}

static void
leave_use_program(struct call *call)
{
	struct capture_thread *thread = call->timed.thread;
	const struct call_command command = call_get_command(call);
	uint64_t start_ns = call->timed.start_ns;
	int saved_errno = errno;

	if (start_ns) {
		uint64_t end_ns = capture_clock_now_ns(&thread->clock);

		if (!capture_tally_add(thread, call->function, start_ns, end_ns - start_ns))
			call_light_record(&call->timed, call->context, end_ns);
	}
	call_programs_follow(call->context, &command);
	call->context->part = NULL;
	errno = saved_errno;
}

static void
leave_draw(struct call *call)
{
	struct call_context *context = call->context;
	struct pq_call_sum_record *sum = context->sum;
	uint64_t end_ns = capture_clock_now_ns(&call->timed.thread->clock);
	uint64_t cpu_ns = end_ns - call->timed.start_ns;

	if (!sum || sum->call.function != call->function || cpu_ns >= CAPTURE_SLOW_NS) {
		if (cpu_ns >= CAPTURE_SLOW_NS && capture_options.wants_state)
			call_inspect_slow_draw(call, end_ns);
		call_light_record(&call->timed, context, end_ns);
		return;
	}
	capture_sum_add(sum, cpu_ns);
	if (context->watched_left)
		context->watched_left--;
	else if (cpu_ns < MOST_QUICK_NS && sum->count >= FIRST_TIMED && context->part)
		capture_sums_grant(call->timed.thread, sum, cpu_ns, context->runs, context->part);
}

void
call_light_leave(struct call *call)
{
	if (call_functions[call->function].role == ROLE_USE_PROGRAM)
		leave_use_program(call);
	else
		leave_draw(call);
}

/* It is taken to have begun when the clock was last read, which was a few quick calls earlier. */
void
call_leave_stalled(unsigned int function)
{
	struct capture_thread *thread = capture_this_thread;
	struct capture_call call = { thread, (uint16_t)function, PQ_CALL_IN_RUN,
				     .start_ns = thread->clock.last_ns };
	uint64_t end_ns = capture_clock_now_ns(&thread->clock);

	if (end_ns - call.start_ns < CAPTURE_SLOW_NS || !thread->sums->grant.sum)
		return;
	thread->untimed_left[function]++;
	thread->is_inside = true;
	call_light_context->watched_left = WATCHED_COUNT;
	call_light_record(&call, call_light_context, end_ns);
	capture_call_end(&call);
}
