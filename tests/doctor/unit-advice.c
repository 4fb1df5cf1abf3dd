/* The advice for refusals that the simulator cannot be made to give. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "perfquery/oa/open.h"

#include <cmocka.h>

static char message[1024];

static void
keep(void *user, enum pq_log_level level, const char *text)
{
	snprintf(message, sizeof(message), "%s", text);
}

/* @paranoid is the sysctl's value, or NULL if it cannot be read. */
static int
explain(int error, const char *paranoid)
{
	static const struct pq_kernel_ops kernel = { .name = "xe",
						     .paranoid_sysctl =
							     "dev.xe.observation_paranoid",
						     .paranoid_path = "paranoid",
						     .stream_link = "anon_inode:[xe_oa]" };
	static const struct pq_metric_set set = { .info.name = "RenderBasic" };
	struct pq_context context = { .options.log = keep };
	struct pq_device device = { .context = &context, .kernel = &kernel };
	FILE *file = fopen(kernel.paranoid_path, "w");

	assert_non_null(file);
	fputs(paranoid ? paranoid : "", file);
	fclose(file);
	return pq_oa_explain_open(&device, &set, error);
}

static void
test_the_sysctl_is_named_only_when_it_is_the_obstacle(void **state)
{
	assert_int_equal(explain(-EACCES, "1\n"), -EACCES);
	assert_non_null(strstr(message, "dev.xe.observation_paranoid=0"));
	explain(-EACCES, "0\n");
	assert_null(strstr(message, "paranoid"));
	assert_non_null(strstr(message, "sandbox"));
	explain(-EACCES, NULL);
	assert_null(strstr(message, "paranoid"));
}

static void
test_each_error_has_its_own_advice(void **state)
{
	static const struct {
		int error, passed_on;
		const char *words;
	} cases[] = {
		{ EBUSY, EBUSY, "is busy" },   { ENODEV, ENODEV, "no OA unit" },
		{ 524, ENODEV, "no OA unit" }, { EINVAL, EINVAL, "as invalid" },
		{ EIO, EIO, "after a hang" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(explain(-cases[i].error, "1\n"), -cases[i].passed_on);
		assert_non_null(strstr(message, cases[i].words));
		assert_null(strstr(message, "paranoid"));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_sysctl_is_named_only_when_it_is_the_obstacle),
		cmocka_unit_test(test_each_error_has_its_own_advice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
