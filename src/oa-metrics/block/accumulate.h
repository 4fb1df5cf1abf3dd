/*
 * Sums the deltas of a block's spans, each modulo its counter's width. Only wraps are counted
 * report by report: a total is last - first + wraps * 2^width.
 */
#pragma once

#include "oa-metrics/block/block.h"

struct oa_accumulator {
	struct oa_layout layout;
	enum oa_isa isa;
};

void
oa_accumulator_init(struct oa_accumulator *accumulator, const struct oa_format *format,
		    enum oa_isa isa);

/* Adds to @totals, of which there are OA_REPORT_RAW_COUNT. */
void
oa_accumulate(const struct oa_accumulator *accumulator, const struct oa_block *block,
	      uint64_t *totals);
