/* In light frames a thread adds up its calls, and writes the sums when its frame or place ends. */
#pragma once

#include "capture/runs.h"

/* A call that takes this long is kept singly. */
#define CAPTURE_SLOW_NS 50000

#define CAPTURE_SUM_SLOTS 512

/* Of a function that seldom stalls. Most of its calls are only counted. */
struct capture_tally {
	uint8_t untimed_granted;
	uint16_t watched_left; /* calls to time, since one was slow or the frame is new */
	uint32_t frame;
	uint32_t count, timed_count;
	uint32_t last_ns, usual_ns;
	bool is_listed;
	uint64_t start_ns, cpu_ns;
};

struct capture_sums {
	struct capture_tally tallies[CAPTURE_MAX_FUNCTIONS];
	uint16_t listed[CAPTURE_MAX_FUNCTIONS], listed_count;
	/* Of the functions that can stall, for each shader or object: a hash table. */
	struct pq_call_sum_record slots[CAPTURE_SUM_SLOTS];
	uint16_t used[CAPTURE_SUM_SLOTS], used_count;
	struct capture_grant {
		struct pq_call_sum_record *sum; /* NULL if there is none */
		struct capture_runs *runs;
		struct capture_part *part;
		uint64_t usual_ns;
	} grant;
	uint32_t last_ns; /* of the call that led to that */
};

/* Takes a call that was timed, and grants some that need not be.
 * False if it was slow, and is for the caller to record. */
bool
capture_tally_add(struct capture_thread *thread, unsigned int function, uint64_t start_ns,
		  uint64_t cpu_ns);

/*
 * The sum of the calls with @like's function, flags, id and object. A new one is a copy of @like.
 * Count a call in it at once. It lasts until the next call of this or of the below.
 */
struct pq_call_sum_record *
capture_sums_obtain(struct capture_thread *thread, const struct pq_call_sum_record *like);

/* A call that was timed. */
static inline void
capture_sum_add(struct pq_call_sum_record *sum, uint64_t cpu_ns)
{
	sum->count++;
	sum->call.cpu_ns += cpu_ns;
	sum->profiler_ns += capture_call_cost_ns;
}

/*
 * Lets the next calls of a sum's function go untimed, each taken to be as long as the last. They
 * are also counted in @part, of @runs. Anything else that the thread does ends that first.
 */
void
capture_sums_grant(struct capture_thread *thread, struct pq_call_sum_record *sum, uint64_t cpu_ns,
		   struct capture_runs *runs, struct capture_part *part);

void
capture_sums_end_grant(struct capture_thread *thread);

void
capture_sums_write(struct capture_thread *thread);
