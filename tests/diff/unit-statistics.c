#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include "analysis/diff/statistics.h"

#include <cmocka.h>

static void
assert_close(double value, double expected, double tolerance)
{
	if (!(fabs(value - expected) <= tolerance * fabs(expected)))
		fail_msg("%.10g is not %.10g", value, expected);
}

static void
test_quantiles_match_closed_forms_and_tables(void **state)
{
	for (int power = 0; power < 8; power++) {
		double tail = 0.2 * pow(10, -power);

		assert_close(student_quantile(tail, 1), 1 / tan(M_PI * tail), 1e-6);
		assert_close(student_quantile(tail, 2),
			     (1 - 2 * tail) / sqrt(2 * tail * (1 - tail)), 1e-6);
	}
	assert_close(student_quantile(0.025, 10), 2.228, 1e-3);
	assert_close(student_quantile(0.0005, 30), 3.646, 1e-3);
	assert_close(student_quantile(0.025, 1e9), 1.960, 1e-3);
}

/* Logarithms of 0, 1, 2 against 1, 2, 3: a step of 1 with a standard error of sqrt(2/3). */
static void
test_an_interval_worked_by_hand(void **state)
{
	const struct reading readings[] = { { 1 },   { M_E },	 { exp(2) },
					    { M_E }, { exp(2) }, { exp(3) } };
	struct change change = estimate_change(readings, &(struct sample_plan){ { 3, 3 }, 0.05 });

	assert_close(change.estimate, M_E - 1, 1e-9);
	assert_close(log1p(change.high), 1 + 2.776 * sqrt(2.0 / 3), 1e-3);
	assert_close(log1p(change.low), 1 - 2.776 * sqrt(2.0 / 3), 1e-3);
}

/*
 * Of logarithms 0, 1, 2, 7, 9 the lower three are kept. Capped, they are 0, 1, 2, 2, 2, whose
 * squares about their mean add up to 3.2; Yuen's variance of the trimmed mean is that over 3 x 2.
 */
static void
test_a_trimmed_interval_worked_by_hand(void **state)
{
	const double logs[] = { 7, 0, 1, 9, 2, 3, 5, 2, 1, 4 };
	struct reading readings[10];
	double scratch[5];

	for (size_t i = 0; i < 10; i++)
		readings[i] = (struct reading){ exp(logs[i]) };

	struct sample_plan plan = { { 5, 5 }, 0.05, .trimming = scratch };
	struct change change = estimate_change(readings, &plan);
	assert_close(change.estimate, M_E - 1, 1e-9);
	assert_close(log1p(change.high), 1 + 2.776 * sqrt(2 * 3.2 / 6), 1e-3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_quantiles_match_closed_forms_and_tables),
		cmocka_unit_test(test_an_interval_worked_by_hand),
		cmocka_unit_test(test_a_trimmed_interval_worked_by_hand),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
