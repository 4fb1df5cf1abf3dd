/* A set, compiled to steps over columns. */
#pragma once

#include "oa-metrics/block/columns.h"

/* Below this, integers and their truncated quotients are exact. */
#define OA_EXACT_LIMIT 0x1p52

/* Rows with a larger delta, which only 64-bit counters can have, are not computed. */
#define OA_DELTA_LIMIT (UINT64_C(1) << 40)

#define OA_COLUMN_BYTES (OA_COLUMN_ROWS * sizeof(double))

enum oa_step_kind {
	OA_STEP_ADD,
	OA_STEP_SUBTRACT,
	OA_STEP_MULTIPLY,
	OA_STEP_SCALE,	/* a * factor */
	OA_STEP_DIVIDE, /* a * factor / b */
	OA_STEP_MINIMUM,
	OA_STEP_MAXIMUM,
	OA_STEP_TRUNCATE,
	OA_STEP_GUARD,	       /* NaN for 0, which makes a divisor */
	OA_STEP_CHECK,	       /* fails the rows in which `a` has reached OA_EXACT_LIMIT */
	OA_STEP_QUOTIENT,      /* a * factor / b for natural numbers, whose product may be large */
	OA_STEP_FIXED_QUOTIENT /* of a natural number and a constant, whose reciprocal is `factor`
				*/
};

/* Operands are offsets in bytes into the columns. */
struct oa_step {
	enum oa_step_kind kind;
	uint32_t to, a, b;
	double factor;
};

struct oa_columns {
	struct oa_layout layout;
	enum oa_isa isa;
	bool is_unsupported; /* an operator has no step, so no row is computed */
	ARRAY_OF(struct oa_step) steps;
	struct oa_column_result *results;
	struct oa_field inputs[OA_RAW_COUNT]; /* those that are read */
	size_t input_count;
	uint32_t raw_offsets[OA_RAW_COUNT];
	char *memory; /* a column for each lane or field, a column of zeros, then the steps' */
	size_t size_bytes;
};

/* These run the steps, and return the rows that failed. */
uint32_t
oa_columns_run(struct oa_columns *columns, size_t rows);
uint32_t
oa_columns_run_avx2(struct oa_columns *columns, size_t rows);
