#include "analysis/format/digits.h"

#include <math.h>
#include <stdio.h>

uint32_t digits_quads[10000];

void
digits_prepare(void)
{
	if (digits_quads[1])
		return;
	for (uint32_t i = 0; i < ARRAY_SIZE(digits_quads); i++)
		digits_quads[i] = i / 1000 | i / 100 % 10 << 8 | i / 10 % 10 << 16 | i % 10 << 24;
}

char *
digits_put_int(char *to, int64_t value)
{
	*to = '-';
	return value < 0 ? digits_put_uint(to + 1, -(uint64_t)value) : digits_put_uint(to, value);
}

static char *
put_with_printf(char *to, double value)
{
	int length = snprintf(to, DIGITS_MAX - 1, "%.15g", value);
	char *comma = strchr(to, ',');

	if (comma)
		*comma = '.';
	return to + length;
}

char *
digits_put_real(char *to, double value)
{
	if (value < 0)
		*to++ = '-';
	value = fabs(value);
	if (value != 0 && (value < 0.01 || value >= 1e14))
		return put_with_printf(to, value);

	/* `one` is 1 in units of the last decimal. */
	uint64_t whole = (uint64_t)value;
	uint64_t one = (uint64_t)DIGITS_1E8 * DIGITS_1E8 / (value < 0.1 ? 1 : 10);
	for (uint64_t rest = whole; rest; rest /= 10)
		one /= 10;

	uint64_t decimals = (uint64_t)llround((value - (double)whole) * (double)one);
	to = digits_put_uint(to, whole + decimals / one);
	decimals = decimals % one * ((uint64_t)DIGITS_1E8 * DIGITS_1E8 / one);
	*to = '.';
	digits_store(to + 1, digits_split((uint32_t)(decimals / DIGITS_1E8)));
	digits_store(to + 9, digits_split((uint32_t)(decimals % DIGITS_1E8)));

	char *end = to + 17;
	while (end > to + 2 && end[-1] == '0')
		end--;
	return end;
}
