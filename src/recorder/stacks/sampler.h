/* A thread of the recorder's that looks at the program's threads some hundred times a second. */
#pragma once

#include <pthread.h>

#include "recorder/stacks/table.h"

struct sampler;

/* It holds @reaping while it traces a thread. NULL if memory ran out. */
struct sampler *
sampler_create(struct stack_table *table, pthread_mutex_t *reaping);

/* Ends the sampling. What it has taken can still be collected. */
void
sampler_stop(struct sampler *sampler);

void
sampler_destroy(struct sampler *sampler);

/* From now on, unless it already does. */
void
sampler_watch(struct sampler *sampler, pid_t pid, pid_t tid);

/* Some process has loaded or unloaded a library, or runs another program. */
void
sampler_forget_maps(struct sampler *sampler);

void
sampler_set_paused(struct sampler *sampler, bool is_paused);

/* Moves the samples so far to @writer. If this is not called for some seconds, sampling pauses. */
void
sampler_collect(struct sampler *sampler, struct pq_writer *writer);

struct sampler_outcome {
	bool has_used_perf, has_used_ptrace;
	int running_error,
		blocked_error; /* errno of the last refusal of each kind of sample; or 0 */
};

/* Once it is stopped. */
struct sampler_outcome
sampler_get_outcome(const struct sampler *sampler);
