#define STEPS_LANES 2
#define STEPS_TARGET
#include "oa-metrics/block/steps.h"

/* Adding 2^52 rounds to an integer; where that went up, one is taken off again. */
static inline vector
round_to_zero(vector value)
{
	const vector one = { 1, 1 };
	vector magnitude = (vector)((bits)value & INT64_MAX);
	vector nearest = magnitude + OA_EXACT_LIMIT;

	/* In memory, so that the x87 rounds it too. */
#ifdef __i386__
	__asm__("" : "+m"(nearest));
#endif
	nearest -= OA_EXACT_LIMIT;
	nearest -= (vector)((nearest > magnitude) & (bits)one);
	return (vector)((bits)nearest | ((bits)value & INT64_MIN));
}

static inline bool
has_any(bits mask)
{
	return mask[0] | mask[1];
}

uint32_t
oa_columns_run(struct oa_columns *columns, size_t rows)
{
	return run_steps(columns, rows);
}
