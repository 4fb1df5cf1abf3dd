/* Relates the GPU's timestamps to CLOCK_MONOTONIC. */
#pragma once

#include "oa-metrics/wrap.h"
#include "perfquery/device-private.h"

/* One moment on every clock. */
struct pq_clock_point {
	uint64_t cpu_ns;
	uint64_t command_ticks; /* the render engine's TIMESTAMP, within OA_TIMESTAMP_MASK */
	uint64_t report_ticks;	/* the same in the ticks of OA reports */
	uint64_t uncertainty_ns;
};

/* Reads the clocks together. Returns 0 or the kernel's error, which is not logged. */
int
pq_clock_correlate(struct pq_device *device, struct pq_clock_point *point);

/*
 * A series of such points, whose command_ticks are extended so that they never wrap. Times in
 * between lie on the line through their neighbours, which takes out the drift. No I/O.
 */
struct pq_clock {
	uint64_t hz; /* the nominal rate of TIMESTAMP */
	ARRAY_OF(struct pq_clock_point) points;
};

/* Adds a later point, unless the previous one tells that time better. False if memory ran out. */
bool
pq_clock_add(struct pq_clock *clock, struct pq_clock_point point);

/* Drops the points that times from @cpu_ns on do not need. */
void
pq_clock_forget(struct pq_clock *clock, uint64_t cpu_ns);

/* The rest need a point. This one gives the extended TIMESTAMP at about @cpu_ns. */
uint64_t
pq_clock_to_ticks(const struct pq_clock *clock, uint64_t cpu_ns);

uint64_t
pq_clock_to_cpu_ns(const struct pq_clock *clock, uint64_t extended_ticks);
