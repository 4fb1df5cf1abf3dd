/*
 * Signed integers of 128 bits, for equations such as clocks * 1e9 / time. Written out because
 * 32-bit targets have no __int128.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct oa_wide {
	uint64_t low, high; /* the magnitude */
	bool negative;	    /* never set for zero */
};

/* These return false if the magnitude does not fit. */
bool
oa_wide_add(struct oa_wide a, struct oa_wide b, struct oa_wide *sum);
bool
oa_wide_multiply(struct oa_wide a, struct oa_wide b, struct oa_wide *product);
bool
oa_wide_from_double(double value, struct oa_wide *truncated);

/* Rounds towards zero. @b is not zero. */
struct oa_wide
oa_wide_divide(struct oa_wide a, struct oa_wide b);

struct oa_wide
oa_wide_negate(struct oa_wide a);

/* Below, at or above zero as @a is below, at or above @b. */
int
oa_wide_compare(struct oa_wide a, struct oa_wide b);

double
oa_wide_to_double(struct oa_wide a);
