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

/* xe's total is the GPU's timestamp. Here it has 36 bits, and runs at 19.2 MHz. */
static void
test_the_total_of_cycles_may_wrap(void **state)
{
	static const struct {
		uint64_t from, to, busy_cycles, elapsed_s;
		bool is_known;
		uint64_t busy_ns;
	} cases[] = {
		{ (UINT64_C(1) << 36) - 200000, 19000000, 4800000, 1, true, NS_PER_S / 4 },
		/* It started again, as it does after a loss of power. */
		{ UINT64_C(1) << 35, 19000000, 4800000, 1, false },
		{ UINT64_C(1) << 35, 19000000, 0, 1, true, 0 },
		/* It went all the way round. */
		{ 0, UINT64_C(19200000) * 3600 - (UINT64_C(1) << 36), 4800000, 3600, false },
		/* Xe2's has 64 bits. */
		{ 0, UINT64_C(19200000) * 4096, UINT64_C(19200000) * 2, 4096, true, 2 * NS_PER_S },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t busy_ns[PQ_FDINFO_ENGINES];
		struct pq_fdinfo last, now;

		assert_int_equal(pq_fdinfo_parse(sample, &last), 0);
		last.engines[1].total_cycles = cases[i].from;
		now = last;
		now.engines[1].total_cycles = cases[i].to;
		now.engines[1].busy_cycles += cases[i].busy_cycles;
		assert_int_equal(
			pq_fdinfo_advance(&last, &now, cases[i].elapsed_s * NS_PER_S, busy_ns),
			cases[i].is_known);
		assert_int_equal(busy_ns[1], cases[i].busy_ns);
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
		cmocka_unit_test(test_the_total_of_cycles_may_wrap),
		cmocka_unit_test(test_damaged_text_gives_usable_engines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
