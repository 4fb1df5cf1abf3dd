/*
 * Evaluates every counter of Intel's sets for one platform, fused off or not.
 *
 * stdin: lines of OA_RAW_COUNT raw counts. stdout: for each line and counter, "set counter value".
 * The GPU is a made-up one, which test_equations.py describes again to the other evaluators.
 */
#include <inttypes.h>
#include <stdio.h>

#include "perfquery/result-private.h"

static int
print_set(const struct pq_metric_set *set, const struct oa_raw *raw)
{
	struct pq_result *result;

	if (pq_result_create(set, &result))
		return 1;
	pq_result_set_raw(result, raw, 0);
	for (size_t i = 0; i < set->info.counter_count; i++) {
		struct oa_value value = pq_result_get_value(result, i);

		printf("%s %s ", set->info.name, set->counters[i].name);
		if (value.reason)
			puts("null");
		else if (set->counters[i].type == PQ_COUNTER_DOUBLE)
			printf("%.17e\n", value.real);
		else
			printf("%" PRIu64 "\n", value.integer);
	}
	pq_result_destroy(result);
	return 0;
}

static bool
read_raw(struct oa_raw *raw)
{
	for (size_t i = 0; i < OA_RAW_COUNT; i++) {
		if (scanf("%" SCNu64, &raw->values[i]) != 1)
			return false;
	}
	return true;
}

int
main(int argc, char **argv)
{
	struct oa_gpu gpu = {
		.is_generic = true,
		.subslice_masks = { 7, 7 },
		.eu_count = 47,
		.compute_engine_count = 1,
		.copy_engine_count = 1,
		.l3_bank_count = 8,
		.l3_node_count = 2,
		.timestamp_hz = 19200000,
		.max_frequency_hz = 1150000000,
	};
	struct pq_context *context;
	struct pq_catalog *catalog;
	const struct pq_metric_set *set;
	struct oa_raw raw = { 0 };

	if (argc != 2 || !oa_platform_by_name(&oa_builtin_tables, argv[1], &gpu.platform) ||
	    pq_context_create(NULL, &context) || pq_catalog_create(context, &gpu, &catalog))
		return 2;
	while (read_raw(&raw)) {
		for (size_t i = 0; pq_catalog_get_set(catalog, i, &set) == 0; i++) {
			if (catalog->slots.items[i].entry->def->uuid && print_set(set, &raw))
				return 1;
		}
	}
	pq_catalog_close(catalog);
	pq_context_destroy(context);
	return 0;
}
