/* Reading a result's values as either type. */
#include <errno.h>
#include <perfquery/result.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define UNTOUCHED 7

static void
check(const char *type, const char *equation, int status, uint64_t wanted)
{
	struct pq_context *context;
	struct pq_catalog *catalog;
	const struct pq_metric_set *set;
	struct pq_result *result;
	uint64_t integer = UNTOUCHED;
	double real;
	FILE *file = fopen("mine.xml", "w");

	assert_non_null(file);
	fprintf(file,
		"<metrics><set symbol_name='Mine' chipset='hsw'>"
		"<counter symbol_name='Value' data_type='%s' equation='%s'/></set></metrics>",
		type, equation);
	fclose(file);
	assert_int_equal(pq_context_create(NULL, &context), 0);
	assert_int_equal(pq_context_load_xml(context, "mine.xml"), 0);
	assert_int_equal(pq_catalog_open(context, "hsw", &catalog), 0);
	assert_int_equal(pq_catalog_find_set(catalog, "Mine", &set), 0);
	assert_int_equal(pq_result_create(set, &result), 0);

	assert_int_equal(pq_result_get_uint64(result, 0, &integer), status);
	assert_int_equal(integer, wanted);
	assert_int_equal(pq_result_get_double(result, 0, &real), 0);

	pq_result_destroy(result);
	pq_catalog_close(catalog);
	pq_context_destroy(context);
}

static void
test_what_fits_is_rounded_down(void **state)
{
	check("float", "0.0", 0, 0);
	check("float", "2.75", 0, 2);
	check("uint64", "0xFFFFFFFFFFFFFFFF", 0, UINT64_MAX);
}

static void
test_what_does_not_fit_is_refused(void **state)
{
	check("float", "1 3 FSUB", -ERANGE, UNTOUCHED);
	check("float", "0x100000000 0x100000000 FMUL", -ERANGE, UNTOUCHED);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_fits_is_rounded_down),
		cmocka_unit_test(test_what_does_not_fit_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
