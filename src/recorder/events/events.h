/*
 * Every process's batches, from the kernel's trace events:
 *   tracer.c   reads the events of either driver as steps in a batch's life
 *   join.c     joins the steps into batches. No I/O.
 *   threads.c  finds a thread's process and name
 */
#pragma once

#include <limits.h>

#include "perfquery/device-private.h"
#include "perfquery/recording/batch-records.h"

enum step_kind {
	STEP_SUBMITTED,
	STEP_READY,  /* xe: its fences have signalled */
	STEP_PLACED, /* xe: names the engine of the batch that this thread has just found ready */
	STEP_FINISHED,
	STEP_RETIRED,
	STEP_FINISHED_AND_RETIRED, /* i915: it signals only afterwards what no one waited for */
	STEP_LOST,		   /* events before this time are missing */
};

struct step {
	enum step_kind kind;
	uint64_t time_ns;
	uint64_t order;	  /* among steps of one time */
	uint64_t key;	  /* names the batch until it has retired */
	uint64_t context; /* 0 if the event does not say */
	uint32_t thread, process;
	uint8_t engine_class, engine_instance;
};

struct tracer;

/* Returns 0 and its instance's folder, or a negative errno with a sentence in @problem. */
int
tracer_open(const struct pq_device *device, struct tracer **out, char folder[PATH_MAX],
	    const char **problem);

/* Gives the steps that have come since the last call, roughly in order. Returns 0 or -errno. */
int
tracer_read(struct tracer *tracer, void (*take)(void *user, struct step *step), void *user);

void
tracer_close(struct tracer *tracer);

/* The thread's process with its name; the thread itself, with no name, if nothing is known. */
struct pq_process_record
thread_find_process(uint32_t thread);

#define JOIN_MAX_INSTANCES 16

struct flight {
	uint64_t key, ready_ns;
	uint32_t ready_thread;
	struct pq_batch_record batch;
};

/* Zero it, then set `emit` and `user`. */
struct join {
	int (*emit)(void *user, const struct pq_batch_record *batch);
	void *user;
	ARRAY_OF(struct flight) flights; /* oldest first */
	uint64_t free_since_ns[PQ_ENGINE_UNKNOWN + 1][JOIN_MAX_INSTANCES];
	bool follows_loss;
};

/* Steps must come in order of time. These return 0, -ENOMEM, or the error of `emit`. */
int
join_add(struct join *join, const struct step *step);

/* Emits the batches that have not retired, and frees the rest. */
int
join_finish(struct join *join);
