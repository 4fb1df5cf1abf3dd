/* The watched kernels of a recording, each with its launches added up. */
#pragma once

#include "analysis/loop/table.h"
#include "perfquery/recording/line-records.h"
#include "util/array.h"

struct kernel_source {
	struct pq_source_file record;
	char *text;		/* cut at each line's end */
	ARRAY_OF(char *) lines; /* line 1 is the first */
};

struct kernel_line {
	struct pq_watched_line place;
	struct pq_line_time sum; /* scaled up to all work-items of the launches that were timed */
	double count, reached;	 /* the same, in place of the whole numbers in `sum` */
};

struct kernel_totals {
	struct pq_watched_kernel record;
	ARRAY_OF(struct kernel_line) lines;
	uint64_t launch_count;
	double items, covered_items, timed_items; /* covered: of launches in which any was timed */
	double point_cycles;			  /* summed over the timed work-items */
};

/* The state of a view whose record() is kernel_list_add(). */
struct kernel_list {
	struct visitor visitor;
	ARRAY_OF(struct kernel_source) sources;
	ARRAY_OF(struct kernel_totals) kernels;
	bool has_times, is_simulated;
	uint64_t undefined_count; /* of launches whose kernel the recording lacks */
};

int
kernel_list_add(void *state, const struct pq_record *record);

/* For end(): 0 once the list is whole, VIEW_AGAIN, or -ENODATA if no watched kernel ran. */
int
kernel_list_check(const struct kernel_list *list);

uint32_t
kernel_list_get_flags(const struct kernel_list *list);

const struct kernel_source *
kernel_list_find_source(const struct kernel_list *list, uint64_t id);

void
kernel_list_release(void *state);

/* Logs that a record is not what its type promises, and returns -EINVAL. */
int
kernel_record_fail(const struct view_request *request, const struct pq_record *record);

/* -EINVAL, logged, if the request is for some frames; else 0. */
int
kernel_refuse_frames(const struct view_request *request);

/* A file may hold anything in a name's field. */
#define terminate_name(name) ((name)[sizeof(name) - 1] = '\0')
