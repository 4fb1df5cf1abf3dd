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
	call->thread = thread;
	call->is_plain = false;
	call->flags = 0;
	call->entered_ns = capture_clock_now_ns(&thread->clock);
	return true;
}

bool
capture_call_admit(struct capture_call *call, const char *name, enum pq_call_kind kind)
{
	call->number = __atomic_fetch_add(&capture_call_count, 1, __ATOMIC_RELAXED);
	return capture_options_include_frame(capture_get_frame()) &&
	       capture_thread_declare(call->thread, call->function, name, kind);
}

void
capture_call_start(struct capture_call *call)
{
	call->thread_cpu_ns = capture_options.wants_thread_cpu
				      ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID)
				      : PQ_CALL_UNKNOWN;
	call->start_ns = capture_clock_now_ns(&call->thread->clock);
}

void
capture_call_stop(struct capture_call *call)
{
	call->end_ns = capture_clock_now_ns(&call->thread->clock);
	if (capture_options.wants_thread_cpu)
		call->thread_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - call->thread_cpu_ns;
	call->thread->overhead_ns += call->start_ns - call->entered_ns;
}

void
capture_call_record(struct capture_call *call, enum pq_call_kind kind,
		    const struct capture_subject *subject)
{
	struct capture_thread *thread = call->thread;

	if (subject || capture_options.wants_thread_cpu || kind == PQ_CALL_SWAP ||
	    thread->overhead_ns > OVERHEAD_WORTH_A_RECORD_NS) {
		struct pq_call_detail_record detail =
			subject ? subject->detail
				: (struct pq_call_detail_record){ .size_bytes = PQ_CALL_UNKNOWN };

		detail.thread = thread->id;
		detail.thread_cpu_ns = call->thread_cpu_ns;
		detail.profiler_ns = thread->overhead_ns;
		pq_spool_add(PQ_RECORD_CALL_DETAIL, &detail, sizeof(detail), NULL, 0);
		thread->overhead_ns = 0;
	}
	if (subject && subject->object_id) {
		const struct pq_call_object_record object = { thread->id, 0, subject->object_id };

		pq_spool_add(PQ_RECORD_CALL_OBJECT, &object, sizeof(object), NULL, 0);
	}
	capture_call_write(call, call->end_ns);
}

void
capture_call_leave(struct capture_call *call, const struct capture_state *bound)
{
	struct capture_thread *thread = call->thread;

	if (capture_options_include_frame(capture_get_frame())) {
		if (bound)
			capture_thread_write_state(thread, bound);
		thread->overhead_ns += capture_clock_now_ns(&thread->clock) - call->end_ns;
	} else {
		thread->overhead_ns = 0;
	}
	thread->is_inside = false;
}
