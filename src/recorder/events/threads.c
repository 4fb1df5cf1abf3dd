#include <stdio.h>

#include "perfquery/sysfs.h"
#include "recorder/events/events.h"
#include "recorder/events/libtracefs.h"

/* The tracer remembers a little about threads that have ended. */
static bool
find_saved(const char *name, uint32_t thread, char *rest, size_t size)
{
	char *path = libtracefs.tracefs_get_tracing_file(name);
	char start[16];

	snprintf(start, sizeof(start), "%u ", thread);

	bool is_found = path && pq_sysfs_find_line(path, start, rest, size) >= 0;
	libtracefs.tracefs_put_tracing_file(path);
	return is_found;
}

struct pq_process_record
thread_find_process(uint32_t thread)
{
	struct pq_process_record found = { .process = thread };
	char path[40], text[sizeof(found.name)] = "";

	snprintf(path, sizeof(path), "/proc/%u/status", thread);
	if (pq_sysfs_find_line(path, "Tgid:", text, sizeof(text)) >= 0 ||
	    find_saved("saved_tgids", thread, text, sizeof(text)))
		found.process = strtoul(text, NULL, 10);
	snprintf(path, sizeof(path), "/proc/%u", found.process);
	if (pq_sysfs_read(path, "comm", text, sizeof(text)) == 0 ||
	    find_saved("saved_cmdlines", found.process, text, sizeof(text)) ||
	    find_saved("saved_cmdlines", thread, text, sizeof(text)))
		memcpy(found.name, text, strlen(text));
	return found;
}
