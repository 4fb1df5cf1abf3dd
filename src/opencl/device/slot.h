/*
 * What a timed work-item leaves in memory: a slot, followed by one entry for each watch point.
 * Compiled both as C and, ahead of runtime.cl, as OpenCL C, where names must not meet the user's.
 */
#ifndef PERFQUERY_SLOT_H
#define PERFQUERY_SLOT_H

#ifdef __OPENCL_VERSION__
typedef uint perfquery_u32;
typedef ulong perfquery_u64;
#else
#include <stdint.h>
typedef uint32_t perfquery_u32;
typedef uint64_t perfquery_u64;
#endif

enum {
	PERFQUERY_POINT_ELSEWHERE,   /* time outside the watched lines */
	PERFQUERY_POINT_CALIBRATION, /* intervals with nothing in them */
	PERFQUERY_POINT_FIRST,
};

#define PERFQUERY_UNKNOWN 0xffffffffu

/*
 * Work-items are sampled in runs. The third word of the plan holds the logarithm of the stride
 * between runs, and above it either the logarithm of their length or that they are whole groups.
 */
#define PERFQUERY_PLAN_BY_GROUP 0x100u
#define PERFQUERY_PLAN_RUN_SHIFT 16

struct perfquery_point {
	perfquery_u64 cycles;
	perfquery_u64 first_elapsed; /* the slot's `elapsed` and `intervals` on first arrival */
	perfquery_u32 first_intervals;
	perfquery_u32 count;
	perfquery_u32 intervals; /* summed in `cycles`; each holds the cost of one watch point */
	perfquery_u32 discarded;
};

struct perfquery_slot {
	perfquery_u64 prolog, epilog; /* the raw clock */
	perfquery_u64 elapsed;
	perfquery_u64 global_id[3];
	/*
	 * Work-items that take turns on one CPU thread share the stopwatch of the first of them.
	 * Otherwise each would be charged the others' time at a barrier.
	 */
	perfquery_u64 started;
	perfquery_u32
		to_stopwatch;	 /* bytes back to the slot whose `started` and `to_runner` count */
	perfquery_u32 to_runner; /* bytes on to the slot that is being timed */
	perfquery_u32 intervals;
	perfquery_u32 point;
	perfquery_u32 finished;
	perfquery_u32 simd_width, dispatch_mask;
	perfquery_u32 thread, eu, subslice, slice;
	perfquery_u32 padding;
};

#endif
