/* Launches in flight. Their results are collected as they finish, and never waited for. */
#pragma once

#include "opencl/queue.h"
#include "opencl/sample.h"

struct launch {
	struct launch *later; /* on the same queue */
	struct pq_kernel_launch record;
	uint64_t returned_ns; /* the driver queued it between record.queued_ns and this */
	struct queue *queue;
	cl_event ran, read; /* the kernel, and the read of its slots if it has any */
	struct sample sample;
	bool is_simulated;
};

/* Gives @sample the zeroed slots that its plan asks for. False if memory ran out. */
bool
pending_allocate_slots(struct sample *sample);

void
pending_free_slots(struct sample *sample);

/* Whether so many slots are in flight that further launches should not be timed. */
bool
pending_is_full(void);

/* Takes a launch that has been enqueued on @queue. */
void
pending_add(struct launch *launch, cl_command_queue queue);

/* Unless @is_thorough it stops at each queue's first launch that is not done, and costs little. */
void
pending_collect(bool is_thorough);

/* At exit: collects what has finished, and tells of the rest. */
void
pending_finish(void);

/* Says that a launch is missing from the results. */
void
pending_leave_out(void);
