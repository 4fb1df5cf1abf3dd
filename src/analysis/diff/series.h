/* What each function, object or shader cost in each frame of each run. */
#pragma once

#include "analysis/diff/measures.h"

/* The series that stands for whole frames. */
#define SERIES_FRAME "frame"

struct series_point {
	uint32_t frame;
	uint64_t ns;
};

struct series {
	const char *name;
	bool is_gpu;
	bool is_total;
	bool is_always_there; /* a run without it has not measured it */
	struct view_range
		partial; /* from the first frame that lacks some of its time to the last */
	double sum_ns;	 /* over all runs */
	double doubt_ns; /* how far off that may be */
	ARRAY_OF(struct series_point) runs[];
};

enum series_part {
	SERIES_FUNCTIONS = 1 << 0,
	SERIES_OBJECTS = 1 << 1, /* a function on one texture or buffer, or with one shader */
	SERIES_SHADERS = 1 << 2,
	SERIES_PASSES = 1 << 3,
};

struct series_table {
	struct comparison *comparison;
	unsigned int parts; /* enum series_part */
	struct id_map by_name;
	ARRAY_OF(struct series *) all;
	struct view_range frames; /* from the first that every run has to the last */
	/* For each run, a bit of enum frame_use for each frame from its first on. */
	struct series_frames {
		uint32_t first;
		uint8_t *uses;
	} * runs;
	bool is_light; /* the runs so far have light frames */
};

/* Reads every run. Start with `comparison` and `parts` set; release it either way. */
int
series_read(struct series_table *table);

void
series_release(struct series_table *table);

/* A value for each of table->frames: NaN where the run has no ordinary frame. */
void
series_expand(const struct series_table *table, const struct series *series, size_t run,
	      double *values);
