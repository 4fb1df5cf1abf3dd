/* The parts of the call views that need no recording, against plain models of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>

#include "analysis/calls/histogram.h"
#include "analysis/model/scenes.h"
#include "analysis/model/stutters.h"
#include "capture/clock.h"
#include "util/id-map.h"

static uint64_t
next_random(uint64_t *seed)
{
	return (*seed = *seed * UINT64_C(6364136223846793005) + 1442695040888963407u) >> 20;
}

static int
compare(const void *left, const void *right)
{
	return (*(const uint64_t *)left > *(const uint64_t *)right) -
	       (*(const uint64_t *)left < *(const uint64_t *)right);
}

static void
test_percentiles_are_within_one_percent(void **state)
{
	static uint64_t values[1000];
	struct histogram histogram = { 0 };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		values[i] = next_random(&seed) >> (i % 44);
		assert_true(histogram_add(&histogram, values[i]));
	}
	qsort(values, ARRAY_SIZE(values), sizeof(*values), compare);
	for (unsigned int percent = 1; percent <= 100; percent++) {
		uint64_t exact = values[percent * 10 - 1];

		assert_in_range(histogram_get_percentile(&histogram, percent), exact - exact / 100,
				exact + exact / 100);
	}
	assert_int_equal(histogram_get_percentile(&histogram, 100), values[999]);
	histogram_clear(&histogram);
}

static void
test_map_agrees_with_an_array(void **state)
{
	uint64_t model[300] = { 0 }, seed = 2;
	struct id_map map = { 0 };

	for (uint64_t step = 1; step < 100000; step++) {
		size_t key = next_random(&seed) % ARRAY_SIZE(model);

		assert_int_equal(id_map_get(&map, key), model[key]);
		model[key] = next_random(&seed) % 2 ? step : 0;
		if (model[key])
			assert_true(id_map_set(&map, key, step));
		else
			id_map_remove(&map, key);
	}
	id_map_clear(&map);
}

static void
test_the_fast_clock_stays_with_the_real_one(void **state)
{
	struct capture_clock clock = { 0 };

	for (uint64_t end_ns = monotonic_ns() + 100 * NS_PER_MS, after_ns = 0; after_ns < end_ns;) {
		uint64_t before_ns = monotonic_ns();
		uint64_t now_ns = capture_clock_now_ns(&clock);

		after_ns = monotonic_ns();
		assert_in_range(now_ns, before_ns - 1000, after_ns + 1000);
	}
}

static int
profile_call(void *profile, const struct gl_call *call)
{
	return frames_add_call(profile, call);
}

static int
profile_frame(void *profile, const struct pq_frame_record *frame)
{
	return frames_add_record(profile, frame);
}

/* Mostly small numbers, so that records refer to each other. The sanitizers do the rest. */
static void
test_random_records_are_read_or_refused(void **state)
{
	struct frames profile = { .has_details = true };
	const struct call_handlers handlers = { profile_call, profile_frame, NULL, &profile };
	struct call_log *log = call_log_create(&handlers, NULL);
	uint64_t seed = 3;

	for (int round = 0; round < 100000; round++) {
		size_t size = 1 + next_random(&seed) % 80;
		uint8_t *bytes = calloc(1, size);

		for (int i = 0; i < 3; i++)
			bytes[next_random(&seed) % size] =
				(uint8_t)(next_random(&seed) >> (round % 2 * 42));

		int status = call_log_add(log, PQ_RECORD_CALL + (uint32_t)(next_random(&seed) % 24),
					  bytes, size);
		assert_true(status == 0 || status == -EBADMSG);
		free(bytes);
	}
	assert_int_equal(call_log_finish(log), 0);
	assert_int_equal(frames_finish(&profile, log), 0);
	assert_true(profile.list.count > 100);

	struct scenes scenes = { 0 };
	assert_int_equal(scenes_find(&scenes, &profile, false), 0);
	stutters_explain(profile.list.items, profile.list.count);
	assert_int_equal(scenes_add_up(&scenes, &profile), 0);
	scenes_release(&scenes);
	frames_release(&profile);
	call_log_destroy(log);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_percentiles_are_within_one_percent),
		cmocka_unit_test(test_map_agrees_with_an_array),
		cmocka_unit_test(test_the_fast_clock_stays_with_the_real_one),
		cmocka_unit_test(test_random_records_are_read_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
