/* The walker's verdicts, as they reach the counts of a batch. The reports are DG2's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "recorder/batches/history.h"

#define OURS 0x100
#define THEIRS 0x200
#define VALID (1u << 16)
#define PERIOD_TICKS 1000
#define START_TICKS (UINT64_C(1) << 40)

static struct oa_gpu gpu = { .eu_count = 512,
			     .timestamp_hz = 38400000,
			     .max_frequency_hz = 2400000000 };

/* Report @number, by which the clock has counted ten times that. */
static void
add(struct history *history, uint32_t number, uint32_t reason, uint32_t context, bool follows_loss)
{
	const uint32_t report[64] = { reason, number * PERIOD_TICKS, context, 10 * number };
	const struct pq_kernel_reports loss = { .lost = true };
	const struct pq_kernel_reports reports = { (const uint8_t *)report, 1, sizeof(report) };

	assert_true(!follows_loss || history_add(history, &loss, START_TICKS));
	assert_true(history_add(history, &reports, START_TICKS));
}

static struct history_charge
charge(struct history *history, uint32_t first, uint32_t last)
{
	const struct history_claim claim = { START_TICKS + first * PERIOD_TICKS,
					     START_TICKS + last * PERIOD_TICKS, UINT64_MAX };
	struct history_charge result;

	history_charge(history, &claim, &result);
	return result;
}

static void
start(struct history *history)
{
	gpu.platform.generation = oa_generation_find("gen125");
	history_init(history, &gpu);
	add(history, 1, OA_REPORT_CONTEXT_SWITCH | VALID, OURS, false);
	add(history, 2, OA_REPORT_TIMER, 0, false);
	add(history, 3, OA_REPORT_TIMER, 0, false);
}

static void
test_after_a_loss_no_one_is_known_to_run_until_a_switch(void **state)
{
	struct history history;

	start(&history);
	/* The switch to THEIRS was report 4. */
	for (uint32_t number = 5; number <= 8; number++)
		add(&history, number, OA_REPORT_TIMER, 0, number == 5);
	add(&history, 9, OA_REPORT_CONTEXT_SWITCH | VALID, THEIRS, false);
	add(&history, 10, OA_REPORT_TIMER, 0, false);

	assert_int_equal(charge(&history, 1, 3).flags, 0);
	assert_int_equal(charge(&history, 6, 8).context, OA_UNKNOWN_CONTEXT);
	assert_int_equal(charge(&history, 6, 8).flags, PQ_RESULT_REPORTS_LOST);
	assert_int_equal(charge(&history, 9, 10).context, THEIRS);
	assert_int_equal(charge(&history, 9, 10).flags, 0);
	history_release(&history);
}

static void
test_zeroed_and_stale_reports_are_left_out(void **state)
{
	struct history history;

	start(&history);
	add(&history, 0, 0, 0, false);
	add(&history, 1, OA_REPORT_CONTEXT_SWITCH | VALID, THEIRS, false);
	add(&history, 6, OA_REPORT_CONTEXT_SWITCH, 0, false);

	struct history_charge whole = charge(&history, 1, 6);
	assert_int_equal(whole.raw.values[OA_RAW_TIME], 5 * PERIOD_TICKS);
	assert_int_equal(whole.raw.values[OA_RAW_CLOCK], 50);
	assert_int_equal(whole.flags, PQ_RESULT_REPORTS_LOST);
	history_release(&history);
}

static void
test_a_clock_that_was_reset_is_followed_again(void **state)
{
	struct history history;
	const uint32_t earlier = UINT32_MAX / PERIOD_TICKS - 100;

	start(&history);
	for (uint32_t i = 0; i < PQ_WALKER_MAX_REFUSED + 2; i++)
		add(&history, earlier + i, OA_REPORT_TIMER, 0, false);
	assert_int_equal(history.points.count, 5);
	assert_true(history.points.items[3].is_left_out);
	assert_int_equal(history.points.items[4].flags, 0);
	history_release(&history);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_after_a_loss_no_one_is_known_to_run_until_a_switch),
		cmocka_unit_test(test_zeroed_and_stale_reports_are_left_out),
		cmocka_unit_test(test_a_clock_that_was_reset_is_followed_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
