/* Numbers as text, fast and in no locale. Each writes at most DIGITS_MAX and returns the end. */
#pragma once

#include "util/util.h"

#define DIGITS_MAX 48
#define DIGITS_ZEROS UINT64_C(0x3030303030303030)
#define DIGITS_1E8 100000000u

/* The four digits of each number below 10,000, one in a byte, the first in the lowest. */
extern uint32_t digits_quads[10000];

/* Fills that table. Call it before anything here; pen_init() does. */
void
digits_prepare(void);

static inline uint64_t
digits_split(uint32_t below_1e8)
{
	uint32_t high = below_1e8 / 10000;

	return digits_quads[high] | (uint64_t)digits_quads[below_1e8 - high * 10000] << 32;
}

static inline void
digits_store(char *to, uint64_t digits)
{
	digits |= DIGITS_ZEROS;
	memcpy(to, &digits, sizeof(digits));
}

static inline char *
digits_put_short(char *to, uint32_t below_1e8)
{
	uint64_t digits = digits_split(below_1e8);
	unsigned int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

	digits_store(to, digits >> zeros * 8);
	return to + 8 - zeros;
}

static inline char *
digits_put_uint(char *to, uint64_t value)
{
	if (value < DIGITS_1E8)
		return digits_put_short(to, (uint32_t)value);

	uint64_t high = value / DIGITS_1E8;
	if (high < DIGITS_1E8) {
		to = digits_put_short(to, (uint32_t)high);
	} else {
		to = digits_put_short(to, (uint32_t)(high / DIGITS_1E8));
		digits_store(to, digits_split((uint32_t)(high % DIGITS_1E8)));
		to += 8;
	}
	digits_store(to, digits_split((uint32_t)(value - high * DIGITS_1E8)));
	return to + 8;
}

char *
digits_put_int(char *to, int64_t value);

/* A finite number, to 15 significant digits. */
char *
digits_put_real(char *to, double value);

/* The same to 8 decimals, unless that would leave fewer than 6 significant digits. */
static inline char *
digits_put_real_short(char *to, double value)
{
	if (!(value >= 0.001 && value < 1e7))
		return digits_put_real(to, value);

	uint64_t scaled = (uint64_t)(int64_t)(value * DIGITS_1E8 + 0.5);
	uint64_t whole = scaled / DIGITS_1E8;
	uint64_t decimals = digits_split((uint32_t)(scaled - whole * DIGITS_1E8));

	to = digits_put_short(to, (uint32_t)whole);
	*to = '.';
	digits_store(to + 1, decimals);
	return to + 9 - __builtin_clzll(decimals | 1) / 8;
}
