/* Our own conversions of numbers against the C library's, and the formats' exact text. */
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include "analysis/format/digits.h"
#include "analysis/output.h"

#include <cmocka.h>

static void
test_integers_equal_printf(void **state)
{
	char ours[DIGITS_MAX], theirs[DIGITS_MAX];

	digits_prepare();
	for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) {
		const uint64_t values[] = { power - 1, power, power + 1, power / 7 * 3,
					    UINT64_MAX - power + 1 };

		for (size_t j = 0; j < ARRAY_SIZE(values); j++) {
			*digits_put_uint(ours, values[j]) = '\0';
			snprintf(theirs, sizeof(theirs), "%" PRIu64, values[j]);
			assert_string_equal(ours, theirs);
			*digits_put_int(ours, (int64_t)values[j]) = '\0';
			snprintf(theirs, sizeof(theirs), "%" PRId64, (int64_t)values[j]);
			assert_string_equal(ours, theirs);
		}
	}
}

static void
test_reals_read_back(void **state)
{
	static const double mantissas[] = {
		0, 1, -1.5, 1.0000001, M_PI, 9.999999996, 9.999999999999998
	};
	char text[DIGITS_MAX];

	digits_prepare();
	for (int exponent = -300; exponent <= 300; exponent++) {
		for (size_t i = 0; i < ARRAY_SIZE(mantissas); i++) {
			double value = mantissas[i] * pow(10, exponent);

			*digits_put_real(text, value) = '\0';
			assert_true(fabs(strtod(text, NULL) - value) <= fabs(value) * 1e-14);
			*digits_put_real_short(text, value) = '\0';
			assert_true(fabs(strtod(text, NULL) - value) <= fabs(value) * 1e-5);
			assert_true(fabs(strtod(text, NULL) - value) <= 1e-8 + fabs(value) * 1e-14);
		}
	}
}

static void
assert_prints(enum output_format format, const char *expected)
{
	static const struct column columns[] = { { "name", .kind = COLUMN_KEY },
						 { "cpu_ns", "ns" },
						 { "Busy", "percent", COLUMN_COUNTER } };
	const struct table table = { columns, 3, &(struct table_device){ "hsw", true }, 1 };
	const struct cell first[] = { cell_text("=a,\"\033\xff"), cell_uint(1500),
				      cell_real(12.5) };
	const struct cell second[] = { cell_text("é"), { CELL_ABSENT }, cell_null("why") };
	char *text;
	size_t size;
	FILE *file = open_memstream(&text, &size);
	struct row_sink *sink = output_open(file, format);

	assert_int_equal(sink->begin(sink, &table), 0);
	assert_int_equal(sink->row(sink, &(struct row){ first }), 0);
	assert_int_equal(sink->row(sink, &(struct row){ second, PQ_RESULT_PREEMPTED }), 0);
	assert_int_equal(sink->note(sink, "hint[]", cell_text("x")), 0);
	assert_int_equal(sink->end(sink, PQ_RESULT_TRUNCATED), 0);
	output_close(sink);
	fclose(file);
	assert_string_equal(text, expected);
	free(text);
}

static void
test_each_format(void **state)
{
	assert_prints(OUTPUT_CSV, "name,cpu_ns,Busy,flags\n"
				  "\"'=a,\"\"\\x1b\\xff\",1500,12.5,simulated\n"
				  "é,,,simulated preempted\n");
	assert_prints(
		OUTPUT_JSON_LINES,
		"{\"schema\": 1, \"devices\": [{\"platform\": \"hsw\", \"simulated\": true}], "
		"\"rows\": ["
		"{\"name\": \"=a,\\\"\\u001b\\ufffd\", \"cpu_ns\": 1500, \"counters\": {\"Busy\": "
		"12.5}, \"reasons\": {}, \"flags\": []},"
		"{\"name\": \"é\", \"counters\": {\"Busy\": null}, \"reasons\": {\"Busy\": "
		"\"why\"}, \"flags\": [\"preempted\"]}], "
		"\"hint\": [\"x\"], \"flags\": [\"simulated\", \"truncated\", \"preempted\"]}\n");
	assert_prints(OUTPUT_TABLE, "name              cpu     Busy\n"
				    "=a,\"\\x1b\\xff  1.50 us  12.50 %\n"
				    "é                          n/a  [preempted]\n"
				    "\n"
				    "n/a in Busy: why\n"
				    "hint: x\n"
				    "flags: simulated, truncated, preempted\n");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_integers_equal_printf),
		cmocka_unit_test(test_reals_read_back),
		cmocka_unit_test(test_each_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
