#include "cli/record/proc.h"

#include <stdio.h>
#include <string.h>

bool
proc_find_line(const char *path, const char *start, char *rest, size_t size_bytes)
{
	FILE *file = path ? fopen(path, "re") : NULL;
	bool is_found = false;
	char line[256];

	while (file && !is_found && fgets(line, sizeof(line), file))
		is_found = strncmp(line, start, strlen(start)) == 0;
	if (is_found)
		snprintf(rest, size_bytes, "%.*s", (int)strcspn(line + strlen(start), "\n"),
			 line + strlen(start));
	if (file)
		fclose(file);
	return is_found;
}
