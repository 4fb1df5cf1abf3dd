/* What a span's two timestamps say of a call, where the GPU may have waited in between. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "capture/span.h"

#define MS NS_PER_MS

/* The swap submits the frame, waits 16 ms for the compositor, and then the second timestamp goes.
 */
static void
test_a_swap_is_not_charged_the_wait_for_the_next_batch(void **state)
{
	const struct capture_queue queue = { .half_wrap_ns = 30 * NS_PER_S, .stamp_ns = 500 };
	struct capture_span span = { .begun_ns = 100 * MS,
				     .ended_ns = 117 * MS,
				     .flushed_ns = 117 * MS,
				     .gpu_start_ns = 101 * MS,
				     .gpu_end_ns = 118 * MS,
				     .submission = { 100 * MS, .ends_batch = true } };

	struct pq_call_rough_gpu_record time = capture_span_measure(&queue, &span, 200 * MS);
	assert_int_equal(time.doubt, PQ_DOUBT_BATCH_ENDED);
	assert_int_equal(time.gpu.gpu_ns, 1 * MS);

	/* Within one batch the GPU never waits. */
	span.submission.ends_batch = false;
	time = capture_span_measure(&queue, &span, 200 * MS);
	assert_int_equal(time.doubt, PQ_DOUBT_NONE);
	assert_int_equal(time.gpu.gpu_ns, 17 * MS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_swap_is_not_charged_the_wait_for_the_next_batch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
