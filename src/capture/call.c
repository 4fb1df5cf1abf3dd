#include "capture/call.h"

/* Less of our own time than this waits for a later record to carry it. */
#define OVERHEAD_WORTH_A_RECORD_NS 2000

bool
capture_call_enter(struct capture_call *call)
{
	struct capture_thread *thread = capture_thread_obtain();

	if (!thread || thread->is_inside)
		return false;
	thread->is_inside = true;
	thread->waited_ns = 0;
	capture_sums_end_grant(thread);
	call->thread = thread;
	call->way = CAPTURE_LONG;
	call->flags = 0;
	call->number = PQ_CALL_UNKNOWN;
	call->entered_ns = capture_clock_now_ns(&thread->clock);
	return true;
}

bool
capture_call_admit(struct capture_call *call, const char *name, enum pq_call_kind kind)
{
	enum capture_mode mode = capture_get_mode();
	bool is_recorded = mode >= CAPTURE_LIGHT_FRAME &&
			   capture_thread_declare(call->thread, call->function, name, kind);

	if (is_recorded)
		capture_call_begin(call, call->thread, call->function);
	else
		call->thread->unnumbered++;
	if (mode != CAPTURE_LIGHT_FRAME)
		capture_call_get_number(call);
	return is_recorded;
}

uint64_t
capture_call_get_number(struct capture_call *call)
{
	if (call->number == PQ_CALL_UNKNOWN)
		call->number = capture_call_take_number(call->thread);
	return call->number;
}

static uint64_t
take_waited_ns(struct capture_thread *thread)
{
	uint64_t waited_ns = thread->waited_ns;

	thread->waited_ns = 0;
	return waited_ns;
}

void
capture_call_start(struct capture_call *call)
{
	call->thread_cpu_ns = capture_options.wants_thread_cpu
				      ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID)
				      : PQ_CALL_UNKNOWN;
	call->start_ns = capture_clock_now_ns(&call->thread->clock) - take_waited_ns(call->thread);
	call->start_ns = MAX(call->start_ns, call->entered_ns);
	call->thread->claimed_ns = 0;
}

void
capture_call_stop(struct capture_call *call)
{
	call->end_ns = capture_clock_now_ns(&call->thread->clock);
	call->end_ns -= MIN(call->thread->claimed_ns, call->end_ns - call->start_ns);
	if (capture_options.wants_thread_cpu)
		call->thread_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - call->thread_cpu_ns;
	call->thread->overhead_ns += call->start_ns - call->entered_ns;
}

void
capture_call_extend(struct capture_call *call)
{
	call->end_ns += take_waited_ns(call->thread);
}

static struct pq_call_sum_record *
add_to_sum(const struct capture_call *call, enum pq_call_kind kind,
	   const struct capture_state *bound, const struct capture_subject *subject)
{
	struct pq_call_sum_record like = {
		.call = { .function = call->function,
			  .flags = call->flags,
			  .start_ns = call->start_ns },
		.size_bytes = PQ_CALL_UNKNOWN,
	};

	if (call_kind_is_shaded(kind)) {
		like.program = bound->program;
		like.shader = bound->shader;
		like.id = bound->shader_object;
	} else if (subject) {
		like.object = subject->detail.object;
		like.id = subject->object_id;
	}

	struct pq_call_sum_record *sum = capture_sums_obtain(call->thread, &like);
	capture_sum_add(sum, call->end_ns - call->start_ns);
	if (subject && subject->detail.size_bytes != PQ_CALL_UNKNOWN)
		sum->size_bytes = subject->detail.size_bytes +
				  (sum->size_bytes == PQ_CALL_UNKNOWN ? 0 : sum->size_bytes);
	return sum;
}

static void
write_singly(struct capture_call *call, enum pq_call_kind kind,
	     const struct capture_subject *subject)
{
	struct capture_thread *thread = call->thread;

	if (subject || capture_options.wants_thread_cpu || kind == PQ_CALL_SWAP ||
	    thread->overhead_ns > OVERHEAD_WORTH_A_RECORD_NS) {
		struct pq_call_detail_record detail =
			subject ? subject->detail
				: (struct pq_call_detail_record){ .size_bytes = PQ_CALL_UNKNOWN };

		detail.thread = thread->id;
		detail.thread_cpu_ns =
			capture_options.wants_thread_cpu ? call->thread_cpu_ns : PQ_CALL_UNKNOWN;
		detail.profiler_ns = thread->overhead_ns;
		pq_spool_add(PQ_RECORD_CALL_DETAIL, &detail, sizeof(detail), NULL, 0);
		thread->overhead_ns = 0;
	}
	if (subject && subject->object_id) {
		const struct pq_call_object_record object = { thread->id, 0, subject->object_id };

		pq_spool_add(PQ_RECORD_CALL_OBJECT, &object, sizeof(object), NULL, 0);
	}
	call->flags |= thread->is_light ? PQ_CALL_IN_LIGHT_FRAME : 0;
	capture_call_get_number(call);
	capture_call_write(call, call->end_ns);
}

struct pq_call_sum_record *
capture_call_record(struct capture_call *call, enum pq_call_kind kind,
		    const struct capture_state *bound, const struct capture_subject *subject)
{
	struct capture_thread *thread = call->thread;
	struct pq_call_sum_record *sum = NULL;

	if (!thread->is_light)
		write_singly(call, kind, subject);
	else if (call->end_ns - call->start_ns < CAPTURE_SLOW_NS && kind != PQ_CALL_SWAP &&
		 !(call->flags & (PQ_CALL_GPU_FOLLOWS | PQ_CALL_COUNTERS_FOLLOW)))
		sum = add_to_sum(call, kind, bound, subject);
	else if (capture_thread_write_state(thread, bound))
		write_singly(call, kind, subject);

	/* Another thread may make no call for a long time. */
	thread->has_swapped |= kind == PQ_CALL_SWAP;
	if (kind == PQ_CALL_SWAP || (kind == PQ_CALL_WAIT && !thread->has_swapped))
		capture_sums_write(thread);
	return sum;
}

void
capture_call_leave(struct capture_call *call, const struct capture_state *bound)
{
	struct capture_thread *thread = call->thread;

	if (capture_get_mode() >= CAPTURE_LIGHT_FRAME) {
		if (bound)
			capture_thread_write_place(thread, bound);
		thread->overhead_ns += capture_clock_now_ns(&thread->clock) - call->end_ns;
	} else {
		capture_sums_write(thread);
		thread->ready_frame = CAPTURE_NO_FRAME;
		thread->overhead_ns = 0;
	}
	capture_call_end(call);
}
