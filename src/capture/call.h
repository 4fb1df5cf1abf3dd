/*
 * Times one call of any API. Most calls are plain: two readings of the clock and one record, or in
 * a light frame a count.
 */
#pragma once

#include "capture/stack.h"
#include "capture/sums.h"

enum capture_way {
	CAPTURE_SAMPLED, /* timed for its function's tally */
	CAPTURE_PLAIN,
	CAPTURE_ADAPTED, /* the adapter has a way of its own */
	CAPTURE_LONG,
};

/* On its wrapper's stack. */
struct capture_call {
	struct capture_thread *thread; /* NULL if the call only passes through */
	uint16_t function;
	uint16_t flags; /* enum pq_call_flag */
	uint8_t way;	/* enum capture_way */
	bool is_recorded;
	uint64_t number;     /* PQ_CALL_UNKNOWN until it needs one */
	uint64_t entered_ns; /* before the adapter's own work */
	uint64_t start_ns, end_ns;
	uint64_t thread_cpu_ns; /* the thread's clock at the start, and then the call's time */
};

static inline uint16_t
capture_gap_flags(enum pq_call_gap gap)
{
	return (uint16_t)(gap << PQ_CALL_GPU_GAP_SHIFT);
}

/* The calling thread, if a call of the program's needs no other record first; else NULL. */
static inline struct capture_thread *
capture_thread_get_ready(void)
{
	struct capture_thread *thread = capture_this_thread;

	return thread && !thread->is_inside && thread->ready_frame == capture_get_frame() ? thread
											  : NULL;
}

static inline void
capture_call_count_one(struct capture_thread *thread, unsigned int function)
{
	struct capture_last_calls *last = thread->writer->last_calls;

	last->functions[last->count++ % CAPTURE_LAST_CALLS] = (uint16_t)function;
	thread->unnumbered++;
}

/* The shortest way: if this is true, the call has been counted, and needs nothing more. */
static inline bool
capture_call_skip(unsigned int function)
{
	struct capture_thread *thread = capture_this_thread;

	if (!thread || !thread->untimed_left[function] || thread->is_inside)
		return false;
	thread->untimed_left[function]--;
	capture_call_count_one(thread, function);
	return true;
}

/* These go around such a call if it can stall. The second is true if it may have. */
static inline uint32_t
capture_call_watch(void)
{
	struct capture_last_calls *last = capture_this_thread->writer->last_calls;

	last->is_in_call = true;
	return __atomic_load_n(&last->tick, __ATOMIC_RELAXED);
}

static inline bool
capture_call_has_stalled(uint32_t tick)
{
	struct capture_last_calls *last = capture_this_thread->writer->last_calls;

	last->is_in_call = false;
	return tick != __atomic_load_n(&last->tick, __ATOMIC_RELAXED);
}

/* Every other way begins and ends with these. The function must have been declared. */
static inline void
capture_call_begin(struct capture_call *call, struct capture_thread *thread, unsigned int function)
{
	capture_call_count_one(thread, function);
	thread->writer->last_calls->is_in_call = true;
	thread->is_inside = true;
	call->thread = thread;
	call->function = (uint16_t)function;
}

static inline void
capture_call_end(const struct capture_call *call)
{
	call->thread->writer->last_calls->is_in_call = false;
	call->thread->is_inside = false;
}

/* For the thread's latest call. */
static inline uint64_t
capture_call_take_number(struct capture_thread *thread)
{
	uint32_t count = thread->unnumbered;

	thread->unnumbered = 0;
	if (count > thread->spare_numbers)
		capture_thread_take_numbers(thread, count);
	thread->spare_numbers -= count;
	return thread->numbers_end - thread->spare_numbers - 1;
}

/* The short ways, for a function in a ready thread's `plain`. */
static inline void
capture_call_enter_plain(struct capture_call *call, struct capture_thread *thread,
			 unsigned int function)
{
	capture_call_begin(call, thread, function);
	call->way = thread->is_light ? CAPTURE_SAMPLED : CAPTURE_PLAIN;
	call->flags = capture_gap_flags(thread->plain[function] - 1);
	call->number = thread->is_light ? PQ_CALL_UNKNOWN : capture_call_take_number(thread);
	call->start_ns = capture_clock_now_ns(&thread->clock);
}

/* The call's record, after its stack if it was slow or has work for the GPU. */
static inline void
capture_call_write(const struct capture_call *call, uint64_t end_ns)
{
	struct capture_writer *writer = call->thread->writer;
	uint64_t cpu_ns = end_ns - call->start_ns,
		 later_ns = call->start_ns - writer->last_start_ns;

	if (capture_options.wants_stacks &&
	    (cpu_ns >= CAPTURE_SLOW_NS || (call->flags & ~PQ_CALL_IN_LIGHT_FRAME)))
		capture_stack_write(call->thread, call->number, call->way != CAPTURE_LONG);

	bool is_next = writer->next_number && call->number == writer->next_number && !call->flags &&
		       cpu_ns <= UINT16_MAX && later_ns <= UINT32_MAX &&
		       writer->room_bytes >=
			       sizeof(struct capture_ring_entry) + sizeof(struct capture_next_call);
	void *record = is_next ? capture_writer_reserve(writer, CAPTURE_MESSAGE_NEXT_CALL,
							sizeof(struct capture_next_call))
			       : capture_writer_reserve(writer, PQ_RECORD_CALL,
							sizeof(struct pq_call_record));

	if (!record)
		return;
	if (is_next)
		*(struct capture_next_call *)record =
			(struct capture_next_call){ call->function, (uint16_t)cpu_ns,
						    (uint32_t)later_ns };
	else
		*(struct pq_call_record *)record =
			(struct pq_call_record){ call->thread->id, call->function, call->flags,
						 call->number,	   call->start_ns, cpu_ns };
	writer->next_number = call->number + 1;
	writer->last_start_ns = call->start_ns;
	capture_writer_commit(writer);
}

/*
 * The long way, in its order. Between its steps the adapter follows state and measures the GPU,
 * which counts as our overhead. Entering is false for a call that is not the program's.
 */
bool
capture_call_enter(struct capture_call *call);

/* Counts the call, and tells whether its frame is recorded. */
bool
capture_call_admit(struct capture_call *call, const char *name, enum pq_call_kind kind);

/* Of a call that was admitted. */
uint64_t
capture_call_get_number(struct capture_call *call);

/* Just before and after the driver. What we waited for the driver before the start is the call's.
 */
void
capture_call_start(struct capture_call *call);
void
capture_call_stop(struct capture_call *call);

/* So is what we have waited since the stop. */
void
capture_call_extend(struct capture_call *call);

/* The texture or buffer that a call works on. */
struct capture_subject {
	struct pq_call_detail_record detail; /* with the object, and an upload's format and size */
	uint64_t object_id;		     /* or 0 */
};

/* Singly, or in a light frame mostly in a sum, which it gives. @subject may be NULL. */
struct pq_call_sum_record *
capture_call_record(struct capture_call *call, enum pq_call_kind kind,
		    const struct capture_state *bound, const struct capture_subject *subject);

/* @bound holds for the thread's next calls. It is NULL if what was written still does. */
void
capture_call_leave(struct capture_call *call, const struct capture_state *bound);
