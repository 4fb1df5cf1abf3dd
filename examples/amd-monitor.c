/*
 * Reads one group's counters around a draw with GL_AMD_performance_monitor.
 *
 *   perfquery-cli run -- amd-monitor [PART OF A GROUP'S NAME]
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common.h"

#define MAX_IDS 2048

/* The first group whose name has @part in it, else the first of all. */
static GLuint
choose_group(const char *part)
{
	GET_FUNCTION(PFNGLGETPERFMONITORGROUPSAMDPROC, glGetPerfMonitorGroupsAMD);
	GET_FUNCTION(PFNGLGETPERFMONITORGROUPSTRINGAMDPROC, glGetPerfMonitorGroupStringAMD);
	GLuint groups[MAX_IDS];
	GLint count = 0, chosen = 0;
	char name[256];

	glGetPerfMonitorGroupsAMD(&count, MAX_IDS, groups);
	if (!count)
		example_fail("The driver has no counters.");
	for (GLint i = count < MAX_IDS ? count : MAX_IDS; i--;) {
		glGetPerfMonitorGroupStringAMD(groups[i], sizeof(name), NULL, name);
		if (strstr(name, part))
			chosen = i;
	}
	glGetPerfMonitorGroupStringAMD(groups[chosen], sizeof(name), NULL, name);
	printf("Group: %s\n", name);
	return groups[chosen];
}

/* A record is a group, a counter and its value. Returns the next one. */
static const GLuint *
print_record(const GLuint *record)
{
	GET_FUNCTION(PFNGLGETPERFMONITORCOUNTERSTRINGAMDPROC, glGetPerfMonitorCounterStringAMD);
	GET_FUNCTION(PFNGLGETPERFMONITORCOUNTERINFOAMDPROC, glGetPerfMonitorCounterInfoAMD);
	char name[256];
	GLenum type;
	uint64_t integer;
	float real;

	glGetPerfMonitorCounterStringAMD(record[0], record[1], sizeof(name), NULL, name);
	glGetPerfMonitorCounterInfoAMD(record[0], record[1], GL_COUNTER_TYPE_AMD, &type);
	if (type != GL_UNSIGNED_INT64_AMD) {
		memcpy(&real, record + 2, sizeof(real));
		printf("%18.3f  %s\n", type == GL_UNSIGNED_INT ? (double)record[2] : real, name);
		return record + 3;
	}
	memcpy(&integer, record + 2, sizeof(integer));
	if (strcmp(name, GL_PERFQUERY_FLAGS_COUNTER_NAME) == 0)
		example_print_flags(integer);
	else
		printf("%18" PRIu64 "  %s\n", integer, name);
	return record + 4;
}

int
main(int argc, char **argv)
{
	example_start("GL_AMD_performance_monitor");

	GET_FUNCTION(PFNGLGETPERFMONITORCOUNTERSAMDPROC, glGetPerfMonitorCountersAMD);
	GET_FUNCTION(PFNGLGENPERFMONITORSAMDPROC, glGenPerfMonitorsAMD);
	GET_FUNCTION(PFNGLSELECTPERFMONITORCOUNTERSAMDPROC, glSelectPerfMonitorCountersAMD);
	GET_FUNCTION(PFNGLBEGINPERFMONITORAMDPROC, glBeginPerfMonitorAMD);
	GET_FUNCTION(PFNGLENDPERFMONITORAMDPROC, glEndPerfMonitorAMD);
	GET_FUNCTION(PFNGLGETPERFMONITORCOUNTERDATAAMDPROC, glGetPerfMonitorCounterDataAMD);
	GET_FUNCTION(PFNGLDELETEPERFMONITORSAMDPROC, glDeletePerfMonitorsAMD);
	GLuint group = choose_group(argc > 1 ? argv[1] : "Render");
	GLuint counters[MAX_IDS], records[4 * MAX_IDS], monitor, is_available = 0;
	GLint count, max_active, written = 0;

	glGetPerfMonitorCountersAMD(group, &count, &max_active, MAX_IDS, counters);
	glGenPerfMonitorsAMD(1, &monitor);
	glSelectPerfMonitorCountersAMD(monitor, GL_TRUE, group,
				       count < max_active ? count : max_active, counters);
	glBeginPerfMonitorAMD(monitor);
	example_draw(2000);
	glEndPerfMonitorAMD(monitor);

	/* A driver may give nothing before then. A real program would ask once a frame. */
	while (!is_available) {
		glFinish();
		glGetPerfMonitorCounterDataAMD(monitor, GL_PERFMON_RESULT_AVAILABLE_AMD,
					       sizeof(is_available), &is_available, NULL);
		if (glGetError())
			example_fail("The monitor failed.");
	}
	glGetPerfMonitorCounterDataAMD(monitor, GL_PERFMON_RESULT_AMD, sizeof(records), records,
				       &written);
	if (glGetError() || !written)
		example_fail("The monitor gave no result.");
	for (const GLuint *record = records; record < records + written / sizeof(*records);)
		record = print_record(record);

	glDeletePerfMonitorsAMD(1, &monitor);
	example_finish();
	return 0;
}
