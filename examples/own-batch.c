/*
 * Links libperfquery, and measures a batch of its own with no GL.
 *
 *   own-batch [SET]
 *
 * To stay short, it leaves cleaning up after a failure to exit().
 */
#include <perfquery/perfquery.h>
#include <stdio.h>
#include <stdlib.h>

static void
print_message(void *user, enum pq_log_level level, const char *message)
{
	fprintf(stderr, "own-batch: %s\n", message);
}

/* The library has logged the cause by now. */
static void
check(int status)
{
	if (status < 0)
		exit(1);
}

static void
print_result(const struct pq_metric_set *set, struct pq_result *result)
{
	const struct pq_counter *counter;
	double value;

	for (size_t i = 0; (counter = pq_metric_set_get_counter(set, i)); i++) {
		if (pq_result_get_double(result, i, &value) == 0)
			printf("%18.*f %-12s %s\n", counter->type == PQ_COUNTER_DOUBLE ? 2 : 0,
			       value, counter->unit, counter->name);
		else
			printf("%18s %-12s %s: %s\n", "unknown", "", counter->name,
			       pq_result_get_reason(result, i));
	}
	for (uint32_t flag = 1; pq_result_flag_get_name(flag); flag <<= 1) {
		if (pq_result_get_flags(result) & flag)
			printf("Flag: %s\n", pq_result_flag_get_name(flag));
	}
}

int
main(int argc, char **argv)
{
	static const uint32_t work[4096]; /* MI_NOOP, which is safe on any GPU */
	const struct pq_context_options logging = { .size = sizeof(logging), .log = print_message };
	struct pq_context *context;
	struct pq_device *device;
	struct pq_batch *batch;
	struct pq_sampler *sampler;
	const struct pq_metric_set *set;
	struct pq_query *query;
	struct pq_result *result;

	check(pq_context_create(&logging, &context));
	check(pq_device_open(context, NULL, &device));
	check(pq_catalog_find_set(pq_device_get_catalog(device), argc > 1 ? argv[1] : "Core",
				  &set));
	check(pq_batch_create(device, &batch));

	const struct pq_sampler_options options = { .size = sizeof(options),
						    .sink = pq_batch_get_sink(batch) };
	check(pq_sampler_create(device, &options, &sampler));
	check(pq_query_create(sampler, set, &query));
	check(pq_result_create(set, &result));

	check(pq_query_begin(query));
	check(pq_batch_emit(batch, work, sizeof(work) / sizeof(work[0])));
	check(pq_query_end(query));
	check(pq_query_wait(query, result));

	printf("%s on %s\n", pq_metric_set_get_info(set)->name, pq_device_get_info(device)->title);
	print_result(set, result);

	pq_result_destroy(result);
	pq_query_destroy(query);
	pq_sampler_destroy(sampler);
	pq_batch_destroy(batch);
	pq_device_close(device);
	pq_context_destroy(context);
	return 0;
}
