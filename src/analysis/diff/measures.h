/* The things that are compared, each with a reading from every run. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/diff/statistics.h"
#include "analysis/loop/loop.h"
#include "analysis/rows.h"

/* Costs below this share of their whole are not compared: each comparison weakens the others. */
#define DIFF_LEAST_SHARE 0.01

/* What is missing may be the slow part, or be charged to another row. So there is no verdict. */
#define DIFF_FLAGS_OF_LOSS (PQ_RESULT_TRUNCATED | PQ_RESULT_REPORTS_LOST | PQ_RESULT_INCOMPLETE)

enum verdict {
	VERDICT_HIGHER,
	VERDICT_LOWER,
	VERDICT_TOO_NOISY,
	VERDICT_SAME,
	VERDICT_UNKNOWN,
};

struct measure_label {
	const char *name, *metric, *unit;
	struct view_range frames;
	bool is_cost;	 /* more is slower */
	bool is_total;	 /* these alone can make the outcome too noisy */
	bool is_trimmed; /* only the runs with the lower readings are compared */
};

struct measure {
	struct measure_label label;
	const char *unknown; /* why some run has no reading, or NULL */
	uint32_t flags;
	bool is_hidden;
	struct change change;
	enum verdict verdict;
	struct reading readings[];
};

struct comparison {
	const struct diff_request *request;
	size_t run_count;
	size_t run; /* the one that is being read */
	ARRAY_OF(struct measure *) measures;
	size_t tested_counts[2]; /* of parts, and of totals */
	struct rows text;	 /* owns the strings, and has the notes */
	uint32_t flags;
	bool may_have_drifted; /* one side was recorded after the other */
	bool failed;	       /* memory ran out */
	ARRAY_OF(struct table_device) devices;
};

/* The request for one run's recording. */
struct view_request
comparison_get_request(const struct comparison *comparison, size_t run);

/* Reads each recording for a copy of @visitor. */
int
comparison_visit_runs(struct comparison *comparison, struct visitor visitor);

/* A copy that lives as long as the comparison; "" if memory ran out. */
const char *
comparison_keep(struct comparison *comparison, const char *text);

/* A sentence for the user, in the list @name. */
PRINTF_LIKE(3)
void
comparison_note(struct comparison *comparison, const char *name, const char *format, ...);

/* A sentence that says what the recording that is being read lacks. */
void
comparison_note_missing(struct comparison *comparison, const char *sentence);

/* Its readings are 0, and @label's strings must last. NULL if memory ran out. */
struct measure *
comparison_add(struct comparison *comparison, const struct measure_label *label);

/* Judges every measure that is not hidden, correcting for their number. */
void
comparison_judge_all(struct comparison *comparison);

/* After that: judges one anew, as strictly. */
void
comparison_judge(const struct comparison *comparison, struct measure *measure);

/* The larger of the sides' means. */
double
measure_get_size(const struct comparison *comparison, const struct measure *measure);

/* Refuses recordings that cannot be compared, notes what differed, and tells what they hold. */
int
diff_compare_facts(struct comparison *comparison, const char **default_view);

/* These add the measures and judge them: from GL calls, or from the rows of any view. */
int
diff_measure_calls(struct comparison *comparison, const char *by);
int
diff_measure_view(struct comparison *comparison, const char *by);
