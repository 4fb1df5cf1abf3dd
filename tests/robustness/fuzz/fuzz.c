#include "fuzz.h"

#include <math.h>

#include "perfquery/context-private.h"
#include "perfquery/result-private.h"

char *
fuzz_text(const uint8_t *data, size_t size)
{
	char *text = calloc(1, size + 1);

	require(text);
	return memcpy(text, data, size);
}

static void
count_error(void *user, enum pq_log_level level, const char *message)
{
	require(*message);
	*(unsigned int *)user += level == PQ_LOG_ERROR;
}

struct pq_context *
fuzz_context(unsigned int *error_count)
{
	const struct pq_context_options options = { sizeof(options), count_error, error_count };
	struct pq_context *context;

	*error_count = 0;
	require(!pq_context_create(&options, &context));
	return context;
}

/* Often enough for the result to compile its set. */
#define REFILLS 10

/* A value is a finite number, or has a reason for being unknown; and both evaluators agree on it.
 */
static void
evaluate(const struct pq_metric_set *set, uint64_t raw_value)
{
	struct pq_result *once, *often;
	struct oa_raw raw = { 0 };
	double value;

	require(!pq_result_create(set, &once) && !pq_result_create(set, &often));
	for (size_t i = 0; i < OA_RAW_COUNT; i++)
		raw.values[i] = raw_value >> i % 64;
	pq_result_set_raw(once, &raw, 0);
	for (int i = 0; i < REFILLS; i++) {
		pq_result_set_raw(often, &raw, 0);
		pq_result_get_values(often);
	}
	for (size_t i = 0; i < pq_metric_set_get_info(set)->counter_count; i++) {
		struct oa_value a = pq_result_get_value(once, i), b = pq_result_get_value(often, i);

		require(pq_result_get_double(once, i, &value)
				? pq_result_get_reason(once, i) != NULL
				: isfinite(value));
		require(a.reason == b.reason && a.integer == b.integer && a.real == b.real);
	}
	pq_result_destroy(once);
	pq_result_destroy(often);
}

void
fuzz_metrics(const void *xml, size_t size, uint64_t raw_value)
{
	static const char *const platforms[] = { "hsw", "sklgt2", "bmg" };
	unsigned int error_count;
	struct pq_context *context = fuzz_context(&error_count);
	bool is_loaded = !pq_context_load_xml_data(context, "input", xml, size);

	require(is_loaded || error_count);
	for (size_t i = 0; is_loaded && i < ARRAY_SIZE(platforms); i++) {
		struct pq_catalog *catalog;
		const struct pq_metric_set *set;

		error_count = 0;
		if (pq_catalog_open(context, platforms[i], &catalog)) {
			require(error_count);
			continue;
		}
		for (size_t index = 0; index < pq_catalog_get_set_count(catalog); index++) {
			if (pq_catalog_get_set(catalog, index, &set))
				require(error_count);
			else
				evaluate(set, raw_value);
		}
		pq_catalog_close(catalog);
	}
	pq_context_destroy(context);
}
