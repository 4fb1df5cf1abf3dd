/* Compares two sides, each of one or more recordings. docs/diff.md explains the statistics. */
#pragma once

#include "analysis/rows.h"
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
	bool is_in_rounds; /* the sides' runs are pairs, made one after the other in random order */
	const char *by;	   /* a view's name, or NULL for what suits the recordings */
	/* As fractions. */
	double margin; /* "same" means shown to lie within this */
	double limit;  /* for the outcome */
	bool has_limit;
	/* Of the chance of a false alarm, if other looks at these runs have the rest; 0 for all. */
	double risk_share;
	double noise; /* from run to run; used only with one recording a side */
};

enum diff_outcome {
	DIFF_WITHIN_LIMIT,
	DIFF_SLOWER,
	DIFF_TOO_NOISY,
	DIFF_LACKS_DATA,
};

struct diff_verdict {
	enum diff_outcome outcome;
	bool is_clear; /* more runs are not needed */
};

/* Notes: the sentence that leads the rows, and the outcome in words if there is a limit. */
#define DIFF_NOTE_SUMMARY "summary"
#define DIFF_NOTE_GATE "gate"

/* Columns: whether a row is the one to show for its thing, and how its shader was edited. */
#define DIFF_COLUMN_MAIN "main"
#define DIFF_COLUMN_SOURCE "source_diff"

/* Returns 0 or a negative errno, logged unless it is the sink's. */
int
diff_run(const struct diff_request *request, struct row_sink *sink, struct diff_verdict *verdict);

/* Of the rows that that gave: the sentence, one row for each thing, and the edits of shaders. */
int
diff_print(const struct rows *rows, bool as_markdown, FILE *file);
