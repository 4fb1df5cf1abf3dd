/* What is watched in a kernel, and its totals. Kept until exit, once however often it is built. */
#pragma once

#include <stdio.h>

#include "opencl/selection.h"
#include "perfquery/recording/line-records.h"

struct source {
	struct pq_source_file record;
	char *text;
};

struct profile_point {
	uint32_t index; /* in a slot */
	uint32_t line;	/* among the profile's */
};

struct profile {
	struct pq_watched_kernel record;
	char *name;
	bool takes_turns; /* as in struct device_clock */
	bool waits;	  /* at a barrier */
	bool has_chosen_lines;
	uint32_t modes; /* a bit for each enum print_mode */
	uint32_t slot_bytes;
	ARRAY_OF(struct pq_watched_line) lines;
	ARRAY_OF(struct profile_point) points;

	/* For printing at exit. Changed only as launches are collected, which is one at a time. */
	struct pq_line_times total;
	struct pq_line_time *times;
	uint64_t launch_count;
	FILE *thread_log;
	struct profile *later;
};

const struct source *
source_intern(const char *name, const char *text);

const struct source *
source_find(uint64_t id);

struct profile *
profile_create(const char *kernel, const char *device, bool takes_turns, bool waits);

bool
profile_add_point(struct profile *profile, uint32_t index, const struct source *source,
		  uint32_t line, const char *function, bool is_loose);

/* Takes a finished profile, and returns it or an earlier one like it. NULL if memory ran out. */
struct profile *
profile_intern(struct profile *profile);

/* The first; `later` leads to the rest. */
struct profile *
profile_first(void);
