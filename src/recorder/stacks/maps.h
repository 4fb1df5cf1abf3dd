/* Where a process has code, as /proc/PID/maps says. */
#pragma once

#include <sys/types.h>

#include "util/array.h"

struct mapping {
	uint64_t start, end, file_offset, inode;
	char *path; /* "" for generated code; or such as "[vdso]" */
	bool is_deleted;
	struct module *module; /* for the table of stacks to fill in */
};

/* Start with the ids, and the rest zero. */
struct maps {
	pid_t pid, tid; /* a process whose first thread has ended shows nothing under its pid */
	ARRAY_OF(struct mapping) list; /* in order */
};

/* These replace what it had. If memory runs out, or the process is gone, it has less. */
void
maps_parse(struct maps *maps, const char *text, size_t size_bytes);
void
maps_read(struct maps *maps);

/* NULL if there is no code at that address. */
struct mapping *
maps_find(const struct maps *maps, uint64_t address);

/* Opens what the process has mapped, in whichever namespace. -1 if it has since been replaced. */
int
maps_open_file(const struct maps *maps, const struct mapping *mapping);

void
maps_clear(struct maps *maps);
