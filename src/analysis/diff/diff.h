/* Compares two sides, each of one or more recordings. docs/diff.md explains the statistics. */
#pragma once

#include "analysis/view.h"

#define DIFF_MAX_RUNS 400

enum diff_side {
	DIFF_BEFORE,
	DIFF_AFTER,
};

struct diff_request {
	struct view_request selection; /* its input is not used */
	struct view_input **inputs;    /* those before, then those after */
	size_t counts[2];	       /* at most DIFF_MAX_RUNS */
	bool is_in_turns;	       /* known to be so; else the recordings' dates tell */
	const char *by;		       /* a view's name, or NULL for what suits the recordings */
	/* As fractions. */
	double margin; /* "same" means shown to lie within this */
	double limit;  /* for the outcome */
	double noise;  /* from run to run; used only with one recording a side */
};

enum diff_outcome {
	DIFF_WITHIN_LIMIT,
	DIFF_SLOWER,
	DIFF_TOO_NOISY,
	DIFF_LACKS_DATA,
};

/* Returns 0 or a negative errno, logged unless it is the sink's. */
int
diff_run(const struct diff_request *request, struct row_sink *sink, enum diff_outcome *outcome);
