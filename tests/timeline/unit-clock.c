/* The correlation of clocks, against a GPU clock whose true time is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "oa-metrics/wrap.h"
#include "perfquery/stream/clock.h"

#define HZ 19200000
#define HOUR_NS (3600 * NS_PER_S)

/* It starts five seconds short of a wrap, and 36 bits last just under an hour at this rate. */
static uint64_t
true_ticks(uint64_t cpu_ns, int ppm)
{
	return (uint64_t)((long double)cpu_ns * HZ / NS_PER_S * (1 + ppm / 1e6L)) -
	       UINT64_C(5) * HZ;
}

static void
follow_for_an_hour(int ppm, uint64_t period_ns)
{
	struct pq_clock clock = { .hz = HZ };
	unsigned int seed = 1;

	for (uint64_t now_ns = NS_PER_S; now_ns < HOUR_NS + 2 * period_ns; now_ns += period_ns) {
		/* Now and then the reader is descheduled in the middle of a reading. */
		uint64_t doubt_ns =
			clock.points.count && period_ns < NS_PER_S && rand_r(&seed) % 50 == 0
				? 4 * NS_PER_MS
				: 10000;
		uint64_t read_ns = now_ns - doubt_ns + rand_r(&seed) % (2 * doubt_ns);
		uint64_t event_ns = now_ns - (clock.points.count ? period_ns / 3 : 0);

		assert_true(pq_clock_add(&clock, (struct pq_clock_point){ read_ns,
									  true_ticks(now_ns, ppm) &
										  OA_TIMESTAMP_MASK,
									  0, doubt_ns }));

		uint64_t ticks = oa_extend_near(pq_clock_to_ticks(&clock, event_ns),
						true_ticks(event_ns, ppm), OA_TIMESTAMP_MASK);
		assert_in_range(pq_clock_to_cpu_ns(&clock, ticks), event_ns - 50000,
				event_ns + 50000);
		pq_clock_forget(&clock, event_ns);
		assert_in_range(clock.points.count, 1, 2);
	}
	free(clock.points.items);
}

static void
test_drift_leaves_less_than_50_us(void **state)
{
	follow_for_an_hour(100, 100 * NS_PER_MS);
	follow_for_an_hour(-100, 100 * NS_PER_MS);
}

static void
test_a_gap_longer_than_a_wrap(void **state)
{
	follow_for_an_hour(100, HOUR_NS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_drift_leaves_less_than_50_us),
		cmocka_unit_test(test_a_gap_longer_than_a_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
