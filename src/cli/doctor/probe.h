/*
 * A context of the self-test's own, whose batches keep their engine until the CPU lets them go.
 * They draw nothing, and can be preempted meanwhile. Gen8 and later.
 */
#pragma once

#include <perfquery/batch.h>

#include "cli/doctor/doctor.h"

/* As the GPU reads and writes it. */
struct probe_memory {
	uint32_t released; /* how many holds may end */
	uint32_t padding;
	uint64_t ticks[2];
	uint32_t context_ticks[2];
};

struct probe {
	struct pq_batch *batch;
	struct pq_buffer buffer;
	struct probe_memory *memory;
	uint32_t hold_count;
};

/* These return 0 or a logged error. Closing lets all holds go, and takes a probe that is zero. */
int
probe_open(struct pq_device *device, bool is_compute, struct probe *probe);
void
probe_close(struct probe *probe);

/* Adds a command that waits for the next probe_release(). */
int
probe_hold(struct probe *probe);
void
probe_release(struct probe *probe);

/* Submits a bracket like the layer's, on side 0 or 1, and waits for it. Render engine only. */
int
probe_bracket(struct probe *probe, size_t side);

/* Submits what has been added, and waits for it. */
int
probe_finish(struct probe *probe);

/* Keeps the engine for about this long. */
int
probe_run(struct probe *probe, int milliseconds);
