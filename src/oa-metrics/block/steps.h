/*
 * Runs a program's steps. Included once for each instruction set, with STEPS_LANES doubles in a
 * vector and STEPS_TARGET as the functions' attribute; the includer then defines the two
 * functions that are only declared here.
 */
#pragma once

#include "oa-metrics/block/program.h"

typedef double vector __attribute__((vector_size(STEPS_LANES * 8), may_alias));
typedef int64_t bits __attribute__((vector_size(STEPS_LANES * 8)));

/* Towards zero, for magnitudes below OA_EXACT_LIMIT. NaN stays. */
STEPS_TARGET static inline vector
round_to_zero(vector value);

STEPS_TARGET static inline bool
has_any(bits mask);

#define EACH_VECTOR(statement)                                                                     \
	for (size_t group = 0; group < count; group += 4) {                                        \
		_Pragma("GCC unroll 4") for (size_t i = group; i < group + 4; i++) statement;      \
	}

/* All ones is a NaN. If only @b is one, the comparison has chosen it. */
STEPS_TARGET static inline vector
choose(bits takes_a, vector a, vector b)
{
	return (vector)((takes_a & (bits)a) | (~takes_a & (bits)b) |
			(a != a)); /* NOLINT(misc-redundant-expression) */
}

STEPS_TARGET static inline bits
is_large(vector value)
{
	return (vector)((bits)value & INT64_MAX) >= OA_EXACT_LIMIT;
}

static uint32_t
find_large_rows(const double *values, size_t rows)
{
	uint32_t failed = 0;

	for (size_t i = 0; i < rows; i++)
		failed |= (uint32_t)(values[i] >= OA_EXACT_LIMIT || values[i] <= -OA_EXACT_LIMIT)
			  << i;
	return failed;
}

/* Such as clocks * 1e9 / time, over more than a few milliseconds. */
static uint32_t
divide_large_products(double *to, const double *a, const double *b, double factor, size_t rows)
{
	uint32_t failed = find_large_rows(a, rows) | find_large_rows(b, rows);

	for (size_t i = 0; i < rows; i++) {
		uint64_t product, quotient;

		if ((failed >> i & 1) || !(a[i] * factor >= OA_EXACT_LIMIT && b[i] >= 1))
			continue;
		if (__builtin_mul_overflow((uint64_t)a[i], (uint64_t)factor, &product)) {
			failed |= 1u << i;
			continue;
		}
		quotient = product / (uint64_t)b[i];
		to[i] = (double)quotient;
	}
	return failed | find_large_rows(to, rows);
}

/* Whole groups of four vectors are computed; what lies past @rows is never used. */
STEPS_TARGET static inline uint32_t
run_step(char *memory, const struct oa_step *step, size_t count, size_t rows)
{
	vector *to = (vector *)(memory + step->to);
	const vector *a = (vector *)(memory + step->a), *b = (vector *)(memory + step->b);
	const double factor = step->factor;
	bits large = { 0 };

	switch (step->kind) {
	case OA_STEP_ADD:
		EACH_VECTOR(to[i] = a[i] + b[i])
		return 0;
	case OA_STEP_SUBTRACT:
		EACH_VECTOR(to[i] = a[i] - b[i])
		return 0;
	case OA_STEP_MULTIPLY:
		EACH_VECTOR(to[i] = a[i] * b[i])
		return 0;
	case OA_STEP_SCALE:
		EACH_VECTOR(to[i] = a[i] * factor)
		return 0;
	case OA_STEP_DIVIDE:
		EACH_VECTOR(to[i] = a[i] * factor / b[i])
		return 0;
	case OA_STEP_MINIMUM:
		EACH_VECTOR(to[i] = choose(a[i] < b[i], a[i], b[i]))
		return 0;
	case OA_STEP_MAXIMUM:
		EACH_VECTOR(to[i] = choose(a[i] > b[i], a[i], b[i]))
		return 0;
	case OA_STEP_TRUNCATE:
		EACH_VECTOR(to[i] = round_to_zero(a[i]) + 0.0)
		return 0;
	case OA_STEP_GUARD:
		EACH_VECTOR(to[i] = (vector)((bits)a[i] | (a[i] == 0)))
		return 0;
	case OA_STEP_FIXED_QUOTIENT:
		EACH_VECTOR(to[i] = round_to_zero((a[i] + 0.5) * factor))
		return 0;
	case OA_STEP_QUOTIENT:
		EACH_VECTOR(to[i] = (large |= is_large(a[i] * factor),
				     round_to_zero(a[i] * factor / b[i])))
		return has_any(large) ? divide_large_products((double *)to, (const double *)a,
							      (const double *)b, factor, rows)
				      : 0;
	default:
		EACH_VECTOR(large |= is_large(a[i]))
		return has_any(large) ? find_large_rows((const double *)a, rows) : 0;
	}
}

STEPS_TARGET static uint32_t
run_steps(struct oa_columns *columns, size_t rows)
{
	const struct oa_step *step = columns->steps.items;
	char *memory = columns->memory;
	uint32_t failed = 0;

	for (size_t left = columns->steps.count; left; left--, step++)
		failed |= run_step(memory, step, (rows + STEPS_LANES - 1) / STEPS_LANES, rows);
	return failed;
}
