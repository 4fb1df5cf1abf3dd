/* The intervals, against tables and hand work; and the error rates of looking again and again. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include "analysis/statistics.h"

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

/* The rounds differ by far more than the sides do. Within them the steps are 0, 1 and 2. */
static void
test_a_paired_interval_worked_by_hand(void **state)
{
	const struct reading readings[] = { { 1 }, { exp(10) }, { exp(20) },
					    { 1 }, { exp(11) }, { exp(22) } };
	struct change change = estimate_change(
		readings, &(struct sample_plan){ { 3, 3 }, 0.05, .is_paired = true });

	assert_close(change.estimate, M_E - 1, 1e-9);
	assert_close(log1p(change.high), 1 + 4.303 / sqrt(3), 1e-3);
}

static void
test_no_bound_is_below_all_of_it(void **state)
{
	const struct reading readings[] = { { 1 }, { 9 }, { 0 }, { 1 } };
	struct change change = estimate_change(readings, &(struct sample_plan){ { 2, 2 }, 0.05 });

	assert_close(change.estimate, -0.9, 1e-9);
	assert_true(change.low == -1);
}

static void
test_the_looks_share_one_risk_wherever_they_end(void **state)
{
	double spent = 0;

	for (size_t rounds = 2; rounds <= 400; rounds++) {
		assert_true(share_of_look(rounds, true) > 0.25);
		assert_close(spent + share_of_look(rounds, true), 1, 1e-9);
		spent += share_of_look(rounds, false);
	}
}

static double
draw_normal(unsigned short seed[3])
{
	return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

/*
 * The machine's speed wanders, each run varies by 3 %, and one in ten is slowed by up to half.
 * Returns the sign of the change, if one of the looks in 50 rounds shows it.
 */
static int
run_until_clear(unsigned short seed[3], double factor, double alpha, bool trims)
{
	enum {
		MOST = 50
	};
	struct reading sides[2][MOST], readings[2 * MOST];
	double scratch[MOST], level = 0;

	for (size_t rounds = 1; rounds <= MOST; rounds++) {
		level += 0.05 * draw_normal(seed);
		for (size_t side = 0; side < 2; side++)
			sides[side][rounds - 1] = (struct reading){
				exp(level + 0.03 * draw_normal(seed)) * (side ? factor : 1) *
				(erand48(seed) < 0.1 ? 1 + erand48(seed) / 2 : 1)
			};

		double share = share_of_look(rounds, rounds == MOST);
		if (share == 0)
			continue;
		for (size_t i = 0; i < 2 * rounds; i++)
			readings[i] = sides[i / rounds][i % rounds];

		const struct sample_plan plan = { { rounds, rounds },
						  share * alpha,
						  .trimming = trims ? scratch : NULL,
						  .is_paired = true };
		struct change change = estimate_change(readings, &plan);
		if (change.low > 0 || change.high < 0)
			return change.low > 0 ? 1 : -1;
	}
	return 0;
}

static void
test_looking_again_and_again_keeps_false_alarms_rare(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int alarms[2] = { 0 }, found = 0;

	for (int trial = 0; trial < 2 * 2000; trial++)
		alarms[trial % 2] += run_until_clear(seed, 1, 0.03, trial % 2) != 0;
	/* With the part of the risk that one of seven totals gets. */
	for (int trial = 0; trial < 500; trial++)
		found += run_until_clear(seed, 1.1, 0.015 / 7, true) == 1;
	print_message("false alarms: %d, and trimmed %d, of 2000; found: %d of 500\n", alarms[0],
		      alarms[1], found);
	assert_in_range(alarms[0], 1, 60);
	assert_in_range(alarms[1], 1, 60);
	assert_in_range(found, 450, 500);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_quantiles_match_closed_forms_and_tables),
		cmocka_unit_test(test_an_interval_worked_by_hand),
		cmocka_unit_test(test_a_trimmed_interval_worked_by_hand),
		cmocka_unit_test(test_a_paired_interval_worked_by_hand),
		cmocka_unit_test(test_no_bound_is_below_all_of_it),
		cmocka_unit_test(test_the_looks_share_one_risk_wherever_they_end),
		cmocka_unit_test(test_looking_again_and_again_keeps_false_alarms_rare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
