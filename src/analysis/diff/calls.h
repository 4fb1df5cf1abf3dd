/* What calls.c, which makes measures of the series, shares with windows.c. */
#pragma once

#include "analysis/diff/series.h"

#define MAX_WINDOWS 16
#define LEAST_WINDOW_FRAMES 8

/* The measures of one series. Any may be NULL. */
struct family {
	struct series *series;
	struct measure *overall[SUMMARY_QUICKEST + 1], *windows[MAX_WINDOWS];
};

struct measurer {
	struct comparison *comparison;
	struct series_table table;
	double frame_counts[2]; /* that are ordinary and compared, in all runs of a side */
	size_t window_count;
	bool shows_every_window;
	struct series_point *points; /* of one series: `stride` for each run */
	size_t stride;
	double *scratch;
	ARRAY_OF(struct family) families;
	struct family wholes[MEASURE_OTHER]; /* of frames, by clock */
};

/* Fills measurer->points. */
void
measurer_expand(struct measurer *measurer, const struct series *series);

/* Then: its median in those frames. NULL if memory ran out. */
struct measure *
measurer_add_window(struct measurer *measurer, const struct series *series,
		    struct view_range frames);

/* The frames of a window, by their numbers. */
struct view_range
windows_get_frames(const struct measurer *measurer, size_t index);

/* Once they are judged: hides those that tell nothing, and joins the others. */
void
windows_choose(struct measurer *measurer, const struct family *family);
