/* Which batch holds some work, in orders of events that drivers are hard to bring about. */
#include <setjmp.h>
#include <stdarg.h>

#include "layer/drm/history.h"

#include <cmocka.h>

static const struct pq_kernel_target render = { .context = 1 },
				     compute = { .context = 1, .engine = 1 };

static void
submit(const struct pq_kernel_target *target, uint64_t submitted_ns, const uint64_t *ticks)
{
	history_add(NULL, target, &(struct pq_batch_record){ .submitted_ns = submitted_ns }, ticks);
}

static void
check(struct history *history, struct history_work work, uint64_t submitted_ns,
      enum pq_call_batch_gap gap)
{
	struct capture_submission found = history_find(history, &work);

	assert_int_equal(found.submitted_ns, submitted_ns);
	assert_int_equal(found.gap, gap);
}

static void
test_brackets_that_are_open_missing_or_wrap(void **state)
{
	struct history *history = history_open(NULL, &render);
	uint64_t first[] = { UINT32_MAX - 9, UINT64_C(1) << 32 | 10 }, third[] = { 50, UINT64_MAX };

	submit(&render, 1, first);
	submit(&(struct pq_kernel_target){ .context = 2 }, 2, (uint64_t[]){ 0, 100 });
	submit(&render, 3, NULL);
	submit(&render, 4, third);
	history_settle(1);
	first[0] = first[1] = UINT64_MAX;
	check(history, (struct history_work){ { UINT32_MAX, 5 } }, 1, 0);
	check(history, (struct history_work){ { 20, 30 } }, 0, PQ_CALL_BATCH_NO_BRACKETS);
	check(history, (struct history_work){ { 5, 60 }, .ends_batch = true }, 0,
	      PQ_CALL_BATCH_SPLIT);
	check(history, (struct history_work){ { 60, 70 } }, 4, 0);

	/* The GPU hung, and never closed it. */
	history_settle(4);
	check(history, (struct history_work){ { 60, 70 } }, 0, PQ_CALL_BATCH_NO_BRACKETS);
	history_close(history);
}

static void
test_refused_batches_and_those_of_another_engine_hold_nothing(void **state)
{
	struct history *history = history_open(NULL, &render);
	const uint64_t ticks[] = { 10, 20 };

	submit(&compute, 1, ticks);
	submit(&render, 2, ticks);
	history_drop(2);
	submit(&render, 3, ticks);
	check(history, (struct history_work){ { 11, 12 } }, 3, 0);
	history_close(history);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_brackets_that_are_open_missing_or_wrap),
		cmocka_unit_test(test_refused_batches_and_those_of_another_engine_hold_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
