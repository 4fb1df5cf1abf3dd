/* The names that a just-in-time compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include <sys/types.h>

#include "util/array.h"

struct perf_map_entry {
	uint64_t start, size_bytes;
	char *name;
};

/* Start with zero. */
struct perf_map {
	ARRAY_OF(struct perf_map_entry) entries;
};

/* A file last written before @since is of an earlier process with that pid, and is not read. */
void
perf_map_read(struct perf_map *map, pid_t pid, time_t since);

/* NULL if it has no name. */
const char *
perf_map_find(const struct perf_map *map, uint64_t address);

void
perf_map_clear(struct perf_map *map);
