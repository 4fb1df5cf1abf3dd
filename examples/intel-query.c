/*
 * Reads counters around a draw with GL_INTEL_performance_query.
 *
 *   perfquery-cli run -- intel-query [QUERY NAME]
 */
#include <inttypes.h>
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

static void
print_counter(GLuint id, GLuint counter, const char *data)
{
	GET_FUNCTION(PFNGLGETPERFCOUNTERINFOINTELPROC, glGetPerfCounterInfoINTEL);
	char name[256], description[1024];
	GLuint offset, size, type, data_type;
	GLuint64 maximum;
	uint64_t integer = 0;
	float real;

	glGetPerfCounterInfoINTEL(id, counter, sizeof(name), name, sizeof(description), description,
				  &offset, &size, &type, &data_type, &maximum);
	if (data_type == GL_PERFQUERY_COUNTER_DATA_FLOAT_INTEL) {
		memcpy(&real, data + offset, sizeof(real));
		printf("%18.3f  %s\n", real, name);
		return;
	}
	memcpy(&integer, data + offset, size);
	if (strcmp(name, GL_PERFQUERY_FLAGS_COUNTER_NAME) == 0)
		example_print_flags(integer);
	else
		printf("%18" PRIu64 "  %s\n", integer, name);
}

int
main(int argc, char **argv)
{
	example_start("GL_INTEL_performance_query");

	GET_FUNCTION(PFNGLGETPERFQUERYINFOINTELPROC, glGetPerfQueryInfoINTEL);
	GET_FUNCTION(PFNGLCREATEPERFQUERYINTELPROC, glCreatePerfQueryINTEL);
	GET_FUNCTION(PFNGLBEGINPERFQUERYINTELPROC, glBeginPerfQueryINTEL);
	GET_FUNCTION(PFNGLENDPERFQUERYINTELPROC, glEndPerfQueryINTEL);
	GET_FUNCTION(PFNGLGETPERFQUERYDATAINTELPROC, glGetPerfQueryDataINTEL);
	GET_FUNCTION(PFNGLDELETEPERFQUERYINTELPROC, glDeletePerfQueryINTEL);
	GLuint id = choose_query(argc > 1 ? argv[1] : NULL);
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
		print_counter(id, counter, data);

	free(data);
	glDeletePerfQueryINTEL(query);
	example_finish();
	return 0;
}
