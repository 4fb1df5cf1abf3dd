/* What each function, object or shader cost in each frame of each run, and the frames' counts. */
#pragma once

#include "analysis/diff/scenes.h"

/* The name of the series that stand for whole frames. */
#define SERIES_FRAME "frame"
#define SERIES_STUTTERS "stutters"

struct series_point {
	uint32_t frame; /* its place in the run */
	uint32_t flags; /* enum pq_result_flag */
	double value;
};

struct series {
	struct measure_label label; /* what its measures share */
	bool is_always_there;	    /* a run without it has not measured it */
	bool is_sparse;		    /* nor has a frame */
	const char *unknown;	    /* why some run lacks it, or NULL */
	struct series *function;    /* that it is a part of, or NULL */
	struct series *upload;	    /* for an upload's GPU time, its CPU time; else NULL */
	double sum;		    /* over all runs */
	double doubts_ns[2];	    /* how far off that may be, on each side */
	double shown_parts_sum;
	ARRAY_OF(struct series_point) runs[];
};

enum series_part {
	SERIES_FUNCTIONS = 1 << 0,
	SERIES_OBJECTS = 1 << 1, /* a function on one texture or buffer */
	SERIES_SHADERS = 1 << 2,
	SERIES_PASSES = 1 << 3,
};

struct series_table {
	struct comparison *comparison;
	unsigned int parts;   /* enum series_part */
	const char *counters; /* names, of which those of the draws' counters get a series */
	struct id_map by_name;
	struct id_map named; /* counters, by the names that they were asked for by */
	ARRAY_OF(struct series *) all;
	struct shaders shaders;
	struct matching matching;
	bool is_light; /* the runs so far have light frames */
};

/* Reads every run, and matches them. Start with the first three set; release it either way. */
int
series_read(struct series_table *table);

void
series_release(struct series_table *table);

/* The series of whole frames with that metric, such as "cpu_ns" or "draws"; or NULL. */
const struct series *
series_find_total(const struct series_table *table, const char *metric);

/* A value and flags for each frame of the run: NaN where the frame does not count. */
void
series_expand(const struct series_table *table, const struct series *series, size_t run,
	      struct series_point *points);
