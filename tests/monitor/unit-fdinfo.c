/* The fdinfo reader, on text as drm-usage-stats.rst specifies it. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include "perfquery/usage/fdinfo.h"

#include <cmocka.h>

static const char sample[] = "pos:\t0\n"
			     "drm-driver:\tamdgpu\n"
			     "drm-client-id:\t42\n"
			     "drm-pdev:\t0000:03:00.0\n"
			     "drm-total-vram:\t2 MiB\n"
			     "drm-total-gtt:\t4 KiB\n"
			     "drm-engine-capacity-dec:\t0\n"
			     "drm-engine-gfx:\t1000 ns\n"
			     "drm-cycles-ccs:\t10\n"
			     "drm-total-cycles-ccs:\t500\n"
			     "drm-engine-capacity-ccs:\t4\n"
			     "drm-future-key:\tsome words\n"
			     "drm-engine-cut:\t12";

static void
test_keys_are_told_apart(void **state)
{
	struct pq_fdinfo info;

	assert_int_equal(pq_fdinfo_parse(sample, &info), 0);
	assert_int_equal(info.client_id, 42);
	assert_string_equal(info.pci_address, "0000:03:00.0");
	assert_int_equal(info.total_bytes, (2 << 20) + 4096);
	assert_false(info.has_resident_bytes);
	assert_int_equal(info.engine_count, 2);
	assert_int_equal(pq_fdinfo_find_engine(&info, "gfx")->busy_ns, 1000);
	assert_int_equal(pq_fdinfo_find_engine(&info, "compute")->capacity, 4);
	assert_int_equal(pq_fdinfo_parse("pos:\t0\n", &info), -ENODATA);
}

static void
test_a_step_back_is_held_until_the_count_catches_up(void **state)
{
	static const uint64_t steps[][2] = {
		{ 1400, 400 }, { 1100, 0 }, { 1300, 0 }, { 1450, 50 }
	};
	uint64_t busy_ns[PQ_FDINFO_ENGINES];
	struct pq_fdinfo last, now;

	assert_int_equal(pq_fdinfo_parse(sample, &last), 0);
	now = last;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		now.engines[0].busy_ns = steps[i][0];
		pq_fdinfo_advance(&last, &now, 1000, busy_ns);
		assert_int_equal(busy_ns[0], steps[i][1]);
	}
}

static void
test_damaged_text_gives_usable_engines(void **state)
{
	unsigned int seed = 1;

	for (int round = 0; round < 20000; round++) {
		char text[sizeof(sample)];
		struct pq_fdinfo info = { 0 };

		memcpy(text, sample, sizeof(text));
		for (int i = 0; i < 4; i++)
			text[rand_r(&seed) % (sizeof(text) - 1)] =
				"\n:- 09x\xff"[rand_r(&seed) % 8];
		pq_fdinfo_parse(text, &info);
		for (size_t i = 0; i < info.engine_count; i++) {
			assert_true(info.engines[i].capacity > 0);
			assert_in_range(strlen(info.engines[i].name), 1,
					sizeof(info.engines[i].name) - 1);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_keys_are_told_apart),
		cmocka_unit_test(test_a_step_back_is_held_until_the_count_catches_up),
		cmocka_unit_test(test_damaged_text_gives_usable_engines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
