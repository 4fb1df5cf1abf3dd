/*
 * Reads counters around a draw with GL_INTEL_performance_query.
 *
 *   perfquery-cli run -- intel-query [--units] [QUERY NAME]
 */
#include <inttypes.h>
#include <perfquery/perfquery.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

/* RenderBasic where there is one, else the first query: Portable on other vendors' GPUs. */
static GLuint
choose_query(char *wanted)
{
	GET_FUNCTION(PFNGLGETPERFQUERYIDBYNAMEINTELPROC, glGetPerfQueryIdByNameINTEL);
	GET_FUNCTION(PFNGLGETFIRSTPERFQUERYIDINTELPROC, glGetFirstPerfQueryIdINTEL);
	GLuint id = 0;

	glGetPerfQueryIdByNameINTEL(wanted ? wanted : "RenderBasic", &id);
	if (glGetError() && !wanted)
		glGetFirstPerfQueryIdINTEL(&id);
	if (!id)
		example_fail("There is no such query; `perfquery-cli list` shows the sets.");
	return id;
}

/* The extension has no units. libperfquery has them, under the same titles. */
static const char *
find_unit(struct pq_catalog *catalog, const char *query, const char *name)
{
	const struct pq_metric_set *set;
	const struct pq_counter *counter;

	for (size_t i = 0; i < pq_catalog_get_set_count(catalog); i++) {
		if (pq_catalog_get_set(catalog, i, &set) ||
		    strcmp(pq_metric_set_get_info(set)->title, query) != 0)
			continue;
		for (size_t j = 0; (counter = pq_metric_set_get_counter(set, j)); j++) {
			if (strcmp(counter->title, name) == 0)
				return strcmp(counter->unit, "gbps") == 0 ? "GB/s" : counter->unit;
		}
	}
	return "";
}

/* @catalog is NULL for no units. */
static void
print_counter(GLuint id, GLuint counter, const char *data, struct pq_catalog *catalog,
	      const char *query)
{
	GET_FUNCTION(PFNGLGETPERFCOUNTERINFOINTELPROC, glGetPerfCounterInfoINTEL);
	char name[256], description[1024];
	GLuint offset, size, type, data_type;
	GLuint64 maximum;
	uint64_t integer = 0;
	float real;

	glGetPerfCounterInfoINTEL(id, counter, sizeof(name), name, sizeof(description), description,
				  &offset, &size, &type, &data_type, &maximum);
	memcpy(&integer, data + offset, size);
	memcpy(&real, data + offset, sizeof(real));
	if (strcmp(name, GL_PERFQUERY_FLAGS_COUNTER_NAME) == 0) {
		example_print_flags(integer);
		return;
	}
	if (data_type == GL_PERFQUERY_COUNTER_DATA_FLOAT_INTEL)
		printf("%18.3f", real);
	else
		printf("%18" PRIu64, integer);
	if (catalog)
		printf(" %-8s", find_unit(catalog, query, name));
	printf("  %s\n", name);
}

int
main(int argc, char **argv)
{
	int has_units = argc > 1 && strcmp(argv[1], "--units") == 0;
	struct pq_context *context = NULL;
	struct pq_device *device = NULL;

	example_start("GL_INTEL_performance_query");
	if (has_units &&
	    (pq_context_create(NULL, &context) || pq_device_open(context, NULL, &device)))
		example_fail("--units needs an Intel GPU.");

	GET_FUNCTION(PFNGLGETPERFQUERYINFOINTELPROC, glGetPerfQueryInfoINTEL);
	GET_FUNCTION(PFNGLCREATEPERFQUERYINTELPROC, glCreatePerfQueryINTEL);
	GET_FUNCTION(PFNGLBEGINPERFQUERYINTELPROC, glBeginPerfQueryINTEL);
	GET_FUNCTION(PFNGLENDPERFQUERYINTELPROC, glEndPerfQueryINTEL);
	GET_FUNCTION(PFNGLGETPERFQUERYDATAINTELPROC, glGetPerfQueryDataINTEL);
	GET_FUNCTION(PFNGLDELETEPERFQUERYINTELPROC, glDeletePerfQueryINTEL);
	GLuint id = choose_query(argv[1 + has_units]);
	GLuint size, counters, instances, capabilities, query, written = 0;
	char name[256];

	glGetPerfQueryInfoINTEL(id, sizeof(name), name, &size, &counters, &instances,
				&capabilities);
	printf("Query: %s\n", name);

	glCreatePerfQueryINTEL(id, &query);
	glBeginPerfQueryINTEL(query);
	example_draw(2000);
	glEndPerfQueryINTEL(query);

	char *data = malloc(size);
	glGetPerfQueryDataINTEL(query, GL_PERFQUERY_WAIT_INTEL, (GLsizei)size, data, &written);
	if (glGetError() || written != size)
		example_fail("The query failed.");
	for (GLuint counter = 1; counter <= counters; counter++)
		print_counter(id, counter, data, device ? pq_device_get_catalog(device) : NULL,
			      name);

	free(data);
	pq_device_close(device);
	pq_context_destroy(context);
	glDeletePerfQueryINTEL(query);
	example_finish();
	return 0;
}
