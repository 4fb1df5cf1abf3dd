#include "oa-metrics/wide.h"

#define TWO_TO_THE_64 0x1p64

static struct oa_wide
with_sign(struct oa_wide a, bool negative)
{
	a.negative = negative && (a.low || a.high);
	return a;
}

static int
compare_magnitudes(struct oa_wide a, struct oa_wide b)
{
	if (a.high != b.high)
		return a.high < b.high ? -1 : 1;
	return (a.low > b.low) - (a.low < b.low);
}

static struct oa_wide
subtract_magnitudes(struct oa_wide a, struct oa_wide b)
{
	return (struct oa_wide){ a.low - b.low, a.high - b.high - (a.low < b.low), false };
}

struct oa_wide
oa_wide_negate(struct oa_wide a)
{
	return with_sign(a, !a.negative);
}

int
oa_wide_compare(struct oa_wide a, struct oa_wide b)
{
	if (a.negative != b.negative)
		return a.negative ? -1 : 1;
	return a.negative ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}

bool
oa_wide_add(struct oa_wide a, struct oa_wide b, struct oa_wide *sum)
{
	if (a.negative != b.negative) {
		*sum = compare_magnitudes(a, b) >= 0
			       ? with_sign(subtract_magnitudes(a, b), a.negative)
			       : with_sign(subtract_magnitudes(b, a), b.negative);
		return true;
	}

	uint64_t carry = __builtin_add_overflow(a.low, b.low, &sum->low);
	sum->negative = a.negative;
	return !__builtin_add_overflow(a.high, b.high, &sum->high) &&
	       !__builtin_add_overflow(sum->high, carry, &sum->high);
}

static uint64_t
multiply_high(uint64_t a, uint64_t b)
{
	uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
	uint64_t middle = a1 * b0 + (a0 * b0 >> 32);

	return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
}

bool
oa_wide_multiply(struct oa_wide a, struct oa_wide b, struct oa_wide *product)
{
	struct oa_wide result = { a.low * b.low, multiply_high(a.low, b.low), false };
	uint64_t cross;
	bool overflow = (a.high && b.high) ||
			__builtin_mul_overflow(a.high | b.high, a.high ? b.low : a.low, &cross) ||
			__builtin_add_overflow(result.high, cross, &result.high);

	*product = with_sign(result, a.negative != b.negative);
	return !overflow;
}

struct oa_wide
oa_wide_divide(struct oa_wide a, struct oa_wide b)
{
	struct oa_wide quotient = { 0 };
	struct oa_wide remainder = { 0 };
	bool negative = a.negative != b.negative;

	if (!a.high && !b.high)
		return with_sign((struct oa_wide){ .low = a.low / b.low }, negative);

	for (int bit = 127; bit >= 0; bit--) {
		bool carry = remainder.high >> 63;

		remainder.high = remainder.high << 1 | remainder.low >> 63;
		remainder.low = remainder.low << 1 | ((bit < 64 ? a.low : a.high) >> bit % 64 & 1);
		if (carry || compare_magnitudes(remainder, b) >= 0) {
			remainder = subtract_magnitudes(remainder, b);
			*(bit < 64 ? &quotient.low : &quotient.high) |= UINT64_C(1) << bit % 64;
		}
	}
	return with_sign(quotient, negative);
}

double
oa_wide_to_double(struct oa_wide a)
{
	double magnitude = (double)a.high * TWO_TO_THE_64 + (double)a.low;

	return a.negative ? -magnitude : magnitude;
}

bool
oa_wide_from_double(double value, struct oa_wide *truncated)
{
	double magnitude = value < 0 ? -value : value;

	*truncated = (struct oa_wide){ 0 };
	if (!(magnitude < TWO_TO_THE_64 * TWO_TO_THE_64))
		return false;
	truncated->high = (uint64_t)(magnitude / TWO_TO_THE_64);
	truncated->low = (uint64_t)(magnitude - (double)truncated->high * TWO_TO_THE_64);
	*truncated = with_sign(*truncated, value < 0);
	return true;
}
