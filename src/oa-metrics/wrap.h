/* How fast counters can wrap, and how timestamps are extended past their width. */
#pragma once

#include "oa-metrics/gpu.h"
#include "util/util.h"

/* Every GPU's TIMESTAMP register has at least this width. */
#define OA_TIMESTAMP_MASK ((UINT64_C(1) << 36) - 1)

/* The most that a raw counter of the report can grow in one clock cycle. At least 1. */
uint64_t
oa_gpu_get_max_rate(const struct oa_gpu *gpu, unsigned int raw);

/* The shortest time in which a counter of the stream can wrap. */
uint64_t
oa_gpu_get_wrap_ns(const struct oa_gpu *gpu);

/* The same in the ticks of reports. */
uint64_t
oa_gpu_get_wrap_ticks(const struct oa_gpu *gpu);

/* The first value from @floor on whose low bits are @low. */
static inline uint64_t
oa_extend_from(uint64_t floor, uint64_t low, uint64_t mask)
{
	return floor + ((low - floor) & mask);
}

/* The value nearest to @expected whose low bits are @low. */
static inline uint64_t
oa_extend_near(uint64_t expected, uint64_t low, uint64_t mask)
{
	return oa_extend_from(expected - mask / 2, low, mask);
}

/* What one clock reads when another reads @to, if it read @base at @from. Rates are in one unit. */
static inline uint64_t
oa_project(uint64_t base, uint64_t from, uint64_t to, uint64_t rate, uint64_t others_rate)
{
	return to >= from ? base + scale_u64(to - from, rate, others_rate)
			  : base - scale_u64(from - to, rate, others_rate);
}
