/* Blocks of OA reports, which are summed and evaluated many at a time. */
#pragma once

#include "oa-metrics/report.h"

/* @count spans: from `previous` to `first`, and from each report to the next. Any alignment. */
struct oa_block {
	const uint8_t *previous;
	const uint8_t *first;
	size_t count;
	size_t stride_bytes;
};

/* Every one gives the same results. */
enum oa_isa {
	OA_ISA_PORTABLE,
	OA_ISA_AVX2,
};

#if defined(__x86_64__) || defined(__i386__)
#define OA_HAS_AVX2 1
#define OA_AVX2 __attribute__((target("avx2")))
#endif

/* The best that this CPU runs; the portable one if PERFQUERY_NO_AVX2 is set. */
enum oa_isa
oa_isa_detect(void);
