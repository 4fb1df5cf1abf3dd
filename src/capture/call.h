/* Times one call of any API. Most calls are plain: two readings of the clock and one record. */
#pragma once

#include "capture/thread.h"

/* On its wrapper's stack. */
struct capture_call {
	struct capture_thread *thread; /* NULL if the call only passes through */
	uint16_t function;
	uint16_t flags; /* enum pq_call_flag */
	bool is_recorded;
	bool is_plain; /* nothing but its wall time is wanted */
	uint64_t number;
	uint64_t entered_ns; /* before the adapter's own work */
	uint64_t start_ns, end_ns;
	uint64_t thread_cpu_ns; /* the thread's clock at the start, and then the call's time */
};

static inline uint16_t
capture_gap_flags(enum pq_call_gap gap)
{
	return (uint16_t)(gap << PQ_CALL_GPU_GAP_SHIFT);
}

/* The short way, for a function in the thread's `plain`. If it is false, take the long one. */
static inline bool
capture_call_enter_plain(struct capture_call *call, unsigned int function)
{
	struct capture_thread *thread = capture_this_thread;

	call->function = (uint16_t)function;
	if (!thread || !thread->plain[function] || thread->is_inside ||
	    thread->ready_frame != capture_get_frame())
		return false;
	thread->is_inside = true;
	call->thread = thread;
	call->is_plain = true;
	call->flags = capture_gap_flags(thread->plain[function] - 1);
	call->number = __atomic_fetch_add(&capture_call_count, 1, __ATOMIC_RELAXED);
	call->start_ns = capture_clock_now_ns(&thread->clock);
	return true;
}

/* Ends the short way too. */
static inline void
capture_call_write(const struct capture_call *call, uint64_t end_ns)
{
	struct pq_call_record *record = pq_spool_reserve(PQ_RECORD_CALL, sizeof(*record));

	if (record) {
		*record = (struct pq_call_record){
			.thread = call->thread->id,
			.function = call->function,
			.flags = call->flags,
			.number = call->number,
			.start_ns = call->start_ns,
			.cpu_ns = end_ns - call->start_ns,
		};
		pq_spool_commit();
	}
}

/*
 * The long way, in its order. Between its steps the adapter follows state and measures the GPU,
 * which counts as our overhead. Entering is false for a call that is not the program's.
 */
bool
capture_call_enter(struct capture_call *call);

/* Numbers the call, and tells whether its frame is recorded. */
bool
capture_call_admit(struct capture_call *call, const char *name, enum pq_call_kind kind);

/* Just before and after the driver. */
void
capture_call_start(struct capture_call *call);
void
capture_call_stop(struct capture_call *call);

/* The texture or buffer that a call works on. */
struct capture_subject {
	struct pq_call_detail_record detail; /* with the object, and an upload's format and size */
	uint64_t object_id;		     /* or 0 */
};

/* @subject may be NULL. */
void
capture_call_record(struct capture_call *call, enum pq_call_kind kind,
		    const struct capture_subject *subject);

/* @bound holds for the thread's next calls. It is NULL if what was written still does. */
void
capture_call_leave(struct capture_call *call, const struct capture_state *bound);
