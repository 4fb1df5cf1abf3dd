/*
 * CLOCK_MONOTONIC at half the cost, which is most of what recording a call costs. It reads the real
 * clock several times a millisecond, and the CPU's timestamp counter in between.
 */
#pragma once

#include "util/util.h"

/* For one thread. A zeroed one is ready for use. */
struct capture_clock {
	uint64_t anchor_ticks;
	uint64_t anchor_ns;
	uint64_t reach_ticks; /* how far past the anchor the counter is trusted; may be 0 */
	uint64_t ns_per_tick; /* times 2^32 */
	uint64_t last_ns;
	uint64_t base_ticks; /* where the present measurement of the rate began */
	uint64_t base_ns;
	bool is_steady;
};

static inline uint64_t
capture_clock_ticks(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

uint64_t
capture_clock_anchor(struct capture_clock *clock);

/* Never goes back. */
static inline uint64_t
capture_clock_now_ns(struct capture_clock *clock)
{
	uint64_t ticks = capture_clock_ticks() - clock->anchor_ticks;
	uint64_t now_ns = ticks < clock->reach_ticks
				  ? clock->anchor_ns + (ticks * clock->ns_per_tick >> 32)
				  : capture_clock_anchor(clock);

	return clock->last_ns = MAX(now_ns, clock->last_ns);
}
