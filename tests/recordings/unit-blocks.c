/* The block paths against one report, and one node, at a time: on every set of every platform. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include "oa-metrics/block/accumulate.h"
#include "oa-metrics/block/columns.h"
#include "oa-metrics/block/row.h"
#include "perfquery/catalog.h"

#include <cmocka.h>

#define STRIDE (OA_REPORT_MAX_BYTES + 3)
#define MAX_REPORTS 700

static uint8_t reports[(MAX_REPORTS + 1) * STRIDE];
static uint64_t seed = 1;

static uint64_t
random_bits(unsigned int count)
{
	seed = seed * UINT64_C(6364136223846793005) + 1442695040888963407;
	return count ? (seed ^ seed >> 29) >> (64 - count) : 0;
}

/* Deltas have up to @bits bits, and some are 0. Bytes that hold no counter are noise. */
static struct oa_block
make_reports(const struct oa_format *format, size_t count, unsigned int bits)
{
	struct oa_layout layout;

	oa_layout_init(&layout, format);
	for (size_t i = 0; i < (count + 1) * STRIDE; i++)
		reports[i] = (uint8_t)random_bits(8);
	for (const struct oa_field *field = layout.fields;
	     field < layout.fields + layout.field_count; field++) {
		/* Most start just short of a wrap, or of a carry into the top byte. */
		uint64_t value = (random_bits(1) ? 0 : random_bits(32) << 32) -
				 random_bits(MIN(bits + 3, 64));

		for (uint8_t *report = reports; report <= reports + count * STRIDE;
		     report += STRIDE) {
			value += random_bits(3) ? random_bits(bits) : 0;
			memcpy(report + field->offset_bytes, &value,
			       field->width_bits == 64 ? 8 : 4);
			if (field->width_bits == 40)
				report[field->top_offset_bytes] = (uint8_t)(value >> 32);
		}
	}
	return (struct oa_block){ reports, reports + STRIDE, count, STRIDE };
}

static void
add_span(const struct oa_format *format, size_t index, uint64_t *totals)
{
	uint64_t masks[OA_REPORT_RAW_COUNT];
	struct oa_sample before, after;

	oa_format_get_masks(format, masks);
	oa_report_decode(format, reports + index * STRIDE, &before);
	oa_report_decode(format, reports + (index + 1) * STRIDE, &after);
	for (size_t i = 0; i < OA_REPORT_RAW_COUNT; i++)
		totals[i] += (after.values[i] - before.values[i]) & masks[i];
}

static void
test_sums_equal_pairwise_deltas(void **state)
{
	const struct oa_format *formats[] = { &oa_format_a45, &oa_format_a32u40, &oa_format_a24u40,
					      &oa_format_pec64, &oa_format_mpec8 };
	static const size_t counts[] = { 0, 1, 2, 254, 255, 256, MAX_REPORTS };
	static const unsigned int widths[] = { 0, 8, 28, 32, 38, 64 };

	for (size_t i = 0; i < ARRAY_SIZE(formats) * ARRAY_SIZE(counts) * ARRAY_SIZE(widths); i++) {
		const struct oa_format *format = formats[i % ARRAY_SIZE(formats)];
		size_t rest = i / ARRAY_SIZE(formats);
		struct oa_block block = make_reports(format, counts[rest % ARRAY_SIZE(counts)],
						     widths[rest / ARRAY_SIZE(counts)]);
		uint64_t expected[OA_REPORT_RAW_COUNT] = { 7 };

		for (size_t span = 0; span < block.count; span++)
			add_span(format, span, expected);
		for (enum oa_isa isa = OA_ISA_PORTABLE; isa <= oa_isa_detect(); isa++) {
			uint64_t totals[OA_REPORT_RAW_COUNT] = { 7 };
			struct oa_accumulator accumulator;

			oa_accumulator_init(&accumulator, format, isa);
			oa_accumulate(&accumulator, &block, totals);
			assert_memory_equal(totals, expected, sizeof(totals));
		}
	}
}

struct tally {
	uint64_t rows, computed, rows_alone, computed_alone;
};

static void
check_row(const struct pq_metric_set *set, const struct oa_columns *columns, size_t row,
	  const struct oa_number *numbers)
{
	for (size_t i = 0; i < set->info.counter_count; i++) {
		const struct oa_column_result *result = &oa_columns_get_results(columns)[i];
		uint32_t node = set->linked.counters.items[i].node;
		struct oa_value expected =
			oa_number_to_value(&set->linked.nodes.items[node], &numbers[node]);
		double value = result->values[row];
		enum oa_reason reason = result->reason;

		/* Whatever follows from a division by zero is unknown, negative or not. */
		if (numbers[node].reason == OA_DIVIDED_BY_ZERO)
			expected.reason = OA_DIVIDED_BY_ZERO;
		if (!reason && isnan(value))
			reason = OA_DIVIDED_BY_ZERO;
		else if (!reason && result->may_be_negative && value < 0)
			reason = OA_NEGATIVE;
		if (reason != expected.reason ||
		    (!reason &&
		     (value != expected.real || signbit(value) != signbit(expected.real) ||
		      (!result->is_float && (uint64_t)value != expected.integer))))
			fail_msg("%s %s %s: %.17g (reason %d), not %.17g (%d)",
				 set->catalog->sources.gpu.platform.name, set->info.name,
				 set->counters[i].name, value, reason, expected.real,
				 expected.reason);
	}
}

static void
check_alone(const struct pq_metric_set *set, struct oa_row *alone, const struct oa_raw *raw,
	    const struct oa_number *numbers, struct tally *tally)
{
	static struct oa_value values[OA_SET_MAX_COUNTERS];

	tally->rows_alone++;
	if (!alone || !oa_row_evaluate(alone, raw, values))
		return;
	tally->computed_alone++;
	for (size_t i = 0; i < set->info.counter_count; i++) {
		uint32_t node = set->linked.counters.items[i].node;
		struct oa_value expected =
			oa_number_to_value(&set->linked.nodes.items[node], &numbers[node]);

		if (values[i].reason != expected.reason || values[i].integer != expected.integer ||
		    values[i].real != expected.real ||
		    signbit(values[i].real) != signbit(expected.real))
			fail_msg("%s %s alone: %.17g, not %.17g", set->info.name,
				 set->counters[i].name, values[i].real, expected.real);
	}
}

static void
check_set(const struct pq_metric_set *set, const struct oa_block *block, struct tally *tally)
{
	const struct oa_format *format =
		set->catalog->sources.gpu.platform.generation->stream_format;
	static struct oa_number numbers[OA_SET_MAX_NODES];
	uint64_t masks[OA_REPORT_RAW_COUNT];
	struct oa_columns *columns[2] = { NULL };
	uint32_t left_out[2] = { 0 };
	struct oa_raw raw = { 0 };

	oa_format_get_masks(format, masks);
	for (size_t i = 0; i < OA_RAW_COUNT; i++)
		raw.reasons[i] = i < OA_REPORT_RAW_COUNT && masks[i] ? OA_KNOWN : OA_NOT_MEASURED;
	for (enum oa_isa isa = OA_ISA_PORTABLE; isa <= oa_isa_detect(); isa++) {
		columns[isa] = oa_columns_create(&set->linked, format, raw.reasons, isa);
		left_out[isa] = oa_columns_evaluate(columns[isa], block);
	}

	struct oa_row *alone = oa_row_create(&set->linked, raw.reasons);
	for (size_t row = 0; row < block->count; row++) {
		memset(raw.values, 0, sizeof(raw.values));
		add_span(format, row, raw.values);
		oa_nodes_evaluate(set->linked.nodes.items, set->linked.value_node_count, &raw,
				  numbers);
		check_alone(set, alone, &raw, numbers, tally);
		for (size_t isa = 0; isa < 2 && columns[isa]; isa++) {
			tally->rows++;
			if (left_out[isa] >> row & 1)
				continue;
			tally->computed++;
			check_row(set, columns[isa], row, numbers);
		}
	}
	oa_row_destroy(alone);
	oa_columns_destroy(columns[0]);
	oa_columns_destroy(columns[1]);
}

static void
check_catalog(struct pq_context *context, const char *platform, struct tally *tallies,
	      const unsigned int *widths)
{
	struct oa_gpu gpu = { .timestamp_hz = 19200000,
			      .max_frequency_hz = 1100000000,
			      .compute_engine_count = 1,
			      .copy_engine_count = 1,
			      .l3_bank_count = 8 };
	const struct pq_metric_set *set;
	struct pq_catalog *catalog;

	assert_true(oa_platform_by_name(&oa_builtin_tables, platform, &gpu.platform));
	for (uint32_t subslice = 0; subslice < 3; subslice++)
		oa_gpu_add_subslice(&gpu, 0, subslice, 7);
	assert_int_equal(pq_catalog_create(context, &gpu, &catalog), 0);
	for (size_t i = 0; widths[i]; i++) {
		struct oa_block block = make_reports(gpu.platform.generation->stream_format,
						     i ? 9 + i : OA_COLUMN_ROWS, widths[i]);

		for (size_t index = 0; !pq_catalog_get_set(catalog, index, &set); index++)
			check_set(set, &block, &tallies[i]);
	}
	pq_catalog_close(catalog);
}

static void
test_columns_equal_the_scalar_evaluator(void **state)
{
	static const unsigned int widths[] = { 20, 2, 26, 31, 33, 44, 0 };
	struct tally tallies[ARRAY_SIZE(widths)] = { 0 };
	struct pq_context *context;

	assert_int_equal(pq_context_create(NULL, &context), 0);
	for (size_t i = 0; pq_platform_get_name(i); i++)
		check_catalog(context, pq_platform_get_name(i), tallies, widths);
	pq_context_destroy(context);

	/* Leaving every row out would pass, too. */
	assert_true(tallies[0].computed_alone > tallies[0].rows_alone * 9 / 10);
	assert_in_range(tallies[0].computed, tallies[0].rows * 95 / 100, tallies[0].rows);
	assert_in_range(tallies[3].computed, tallies[3].rows / 2, tallies[3].rows);
}

/* Operators and operands that Intel's sets do not combine. */
static void
test_random_equations(void **state)
{
	static const char *const operators[] = { "UADD", "USUB", "UMUL", "UDIV", "UMIN", "UMAX",
						 "FADD", "FSUB", "FMUL", "FDIV", "FMIN", "FMAX" };
	static const char *const leaves[] = { "A 0 READ",   "A 7 READ", "A 33 READ", "B 1 READ",
					      "0",	    "1",	"3",	     "100",
					      "1000000000", "0.3",	"2.5" };
	struct oa_gpu gpu = { .timestamp_hz = 12000000 };
	struct tally tally = { 0 };

	assert_true(oa_platform_by_name(&oa_builtin_tables, "sklgt2", &gpu.platform));
	for (int trial = 0; trial < 40; trial++) {
		const struct pq_metric_set *set;
		struct pq_context *context;
		struct pq_catalog *catalog;
		char *xml;
		size_t size;
		FILE *file = open_memstream(&xml, &size);

		fputs("<metrics>", file);
		for (int i = 0; i < 100; i++) {
			fprintf(file,
				"<set symbol_name='R%d' name='r' chipset='sklgt2'><counter "
				"symbol_name='C' name='c' description='c' units='events' "
				"semantic_type='event' data_type='%s' equation='",
				i, i % 2 ? "float" : "uint64");
			for (int half = 0; half < 2; half++) {
				for (int leaf = 0; leaf < 3; leaf++)
					fprintf(file, "%s %s ",
						leaves[random_bits(16) % ARRAY_SIZE(leaves)],
						leaf ? operators[random_bits(16) %
								 ARRAY_SIZE(operators)]
						     : "");
			}
			fprintf(file, "%s'/></set>",
				operators[random_bits(16) % ARRAY_SIZE(operators)]);
		}
		fputs("</metrics>", file);
		fclose(file);
		assert_int_equal(pq_context_create(NULL, &context), 0);
		assert_int_equal(pq_context_load_xml_data(context, "random", xml, size), 0);
		assert_int_equal(pq_catalog_create(context, &gpu, &catalog), 0);

		struct oa_block block = make_reports(&oa_format_a32u40, OA_COLUMN_ROWS, 1 + trial);
		for (size_t i = pq_catalog_get_set_count(catalog) - 100;
		     !pq_catalog_get_set(catalog, i, &set); i++)
			check_set(set, &block, &tally);
		pq_catalog_close(catalog);
		pq_context_destroy(context);
		free(xml);
	}
	assert_in_range(tally.computed, tally.rows / 2, tally.rows - 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_sums_equal_pairwise_deltas),
		cmocka_unit_test(test_columns_equal_the_scalar_evaluator),
		cmocka_unit_test(test_random_equations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
