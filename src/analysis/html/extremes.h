/* A sink that shortens a long table, so that sorting by any column still finds its true ends. */
#pragma once

#include "analysis/rows.h"

struct extremes {
	struct row_sink sink;
	struct rows rows;    /* once it has ended: the first ones, then the extremes of the rest */
	uint64_t total;	     /* of rows */
	uint64_t most_cells; /* of the first rows; the extremes take about as many again */
	size_t depth;	     /* how many rows each end of a column keeps */
	struct held_row **ends; /* for each column and end, `depth` of them, the farthest first */
};

void
extremes_init(struct extremes *extremes, uint64_t most_cells);

void
extremes_release(struct extremes *extremes);
