/*
 * Evaluates every counter of a set for each span of a block, a column at a time.
 *
 * Columns hold doubles, which are exact for integers below 2^52. Bounds worked out from the
 * counters' widths prove that for most steps; the rest are checked as they run. A row that fails
 * is left to oa_nodes_evaluate(), and all others equal its results bit for bit.
 */
#pragma once

#include "oa-metrics/block/block.h"
#include "oa-metrics/link.h"

#define OA_COLUMN_ROWS 32

struct oa_column_result {
	/* NaN means OA_DIVIDED_BY_ZERO, and an integer below zero OA_NEGATIVE. */
	const double *values;
	enum oa_reason reason; /* if not OA_KNOWN it holds for every row, and there are no values */
	bool is_float;
	bool may_be_negative; /* and it is an integer */
};

struct oa_columns;

/* @reasons are those of the raw counters. @format is NULL only for row.h. NULL if memory ran out.
 */
struct oa_columns *
oa_columns_create(const struct oa_set *set, const struct oa_format *format, const uint8_t *reasons,
		  enum oa_isa isa);

void
oa_columns_destroy(struct oa_columns *columns);

/* One for each counter of the set. Each evaluation fills the same memory. */
const struct oa_column_result *
oa_columns_get_results(const struct oa_columns *columns);

/* The deltas of OA_RAW_TIME or OA_RAW_CLOCK; zeros if the format lacks them. */
const double *
oa_columns_get_raw(const struct oa_columns *columns, enum oa_raw_index raw);

/* For at most OA_COLUMN_ROWS spans. Returns a bit for each row that was not computed. */
uint32_t
oa_columns_evaluate(struct oa_columns *columns, const struct oa_block *block);
