/* Relates the GPU's timestamps to CLOCK_MONOTONIC. */
#pragma once

#include "perfquery/device.h"

/* Every GPU's TIMESTAMP has at least this width. */
#define PQ_CLOCK_MASK ((UINT64_C(1) << 36) - 1)

/* One moment on every clock. */
struct pq_clock_point {
	uint64_t cpu_ns;
	uint64_t command_ticks; /* the render engine's TIMESTAMP, within PQ_CLOCK_MASK */
	uint64_t report_ticks;	/* the same in the ticks of OA reports */
};

/* Reads the clocks together. Returns 0 or the kernel's error, which is not logged. */
int
pq_clock_correlate(struct pq_device *device, struct pq_clock_point *point);

/*
 * The CPU time of a TIMESTAMP value, on the line through two points that are less than a wrap
 * apart. That takes out the drift between them. @hz is the nominal rate, which serves for values
 * outside them.
 */
uint64_t
pq_clock_to_cpu_ns(const struct pq_clock_point *before, const struct pq_clock_point *after,
		   uint64_t hz, uint64_t command_ticks);
