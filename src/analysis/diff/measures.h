/* The things that are compared, each with a reading from every run. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/loop/loop.h"
#include "analysis/rows.h"
#include "analysis/statistics.h"

/* Costs below this share of their whole are not compared: each comparison weakens the others. */
#define DIFF_LEAST_SHARE 0.01

/* What is missing may be the slow part, or be charged to another row. So there is no verdict. */
#define DIFF_FLAGS_OF_LOSS (PQ_RESULT_TRUNCATED | PQ_RESULT_REPORTS_LOST | PQ_RESULT_INCOMPLETE)

struct shader;

enum verdict {
	VERDICT_HIGHER,
	VERDICT_LOWER,
	VERDICT_TOO_NOISY,
	VERDICT_SAME,
	VERDICT_UNKNOWN,
};

/* In the order in which rows of whole frames are given. */
enum measure_role {
	ROLE_TOTAL,
	ROLE_TAIL,    /* the slowest frames */
	ROLE_COUNT,   /* of a frame's work; it explains, and gates only if it is named */
	ROLE_STRETCH, /* a total, in one scene or window of frames */
	ROLE_LOADING, /* and start-up; it gates only if it is named */
	ROLE_PART,
	ROLE_SUM,     /* of parts, so it grows when one is added */
	ROLE_SYMPTOM, /* it has waits, which grow when other work gets slower, or quicker */
};

enum measure_clock {
	MEASURE_WALL,
	MEASURE_GPU,
	MEASURE_BUSY, /* the CPU time of the program's and the driver's threads */
	MEASURE_OTHER,
};

enum summary {
	SUMMARY_MEAN,
	SUMMARY_MEDIAN,
	SUMMARY_QUICKEST,
	SUMMARY_P99,
};

struct measure_label {
	const char *name, *metric, *unit;
	struct view_range frames;
	struct view_range scene; /* its number in the first run */
	enum measure_role role;
	enum measure_clock clock;
	enum summary summary;
	bool is_cost;		     /* more is slower */
	bool is_named;		     /* with -e */
	bool is_exact;		     /* the same frames give the same reading in every run */
	const struct shader *shader; /* only while measures are added */
};

struct measure {
	struct measure_label label;
	const char *unknown; /* why some run has no reading, or NULL */
	size_t number;	     /* in the order in which they were added */
	uint32_t flags;
	bool is_hidden;
	bool is_cause;				       /* of the verdict */
	bool is_explained;			       /* other rows have its parts */
	bool is_main;				       /* the row to show for its thing */
	bool is_one_sided;			       /* it was added or removed */
	const char *note, *shader_label, *source_diff; /* or NULL */
	double doubts[2]; /* if it is estimated: how far off each side's readings may be */
	struct change change;
	enum verdict verdict;
	struct reading readings[];
};

static inline bool
measure_has_changed(const struct measure *measure)
{
	return measure->verdict <= VERDICT_LOWER;
}

struct comparison {
	const struct diff_request *request;
	size_t run_count;
	size_t run; /* the one that is being read */
	ARRAY_OF(struct measure *) measures;
	size_t tested_counts[2]; /* of parts, and of totals */
	struct rows text;	 /* owns the strings, and has the notes */
	uint32_t flags;
	bool may_have_drifted; /* one side was recorded after the other */
	bool has_frames;       /* every run has */
	bool has_frame_counters;
	bool has_scenes_left_out;
	bool is_identical; /* the sides have the same readings throughout */
	bool failed;	   /* memory ran out */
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

/* Takes what its row says of @shader, which may be NULL. */
void
measure_describe_shader(struct comparison *comparison, struct measure *measure,
			const struct shader *shader);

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

/* Whether -e takes @name for a figure of whole frames, such as "draws" or "frame_p99". */
bool
diff_is_frame_metric(const char *name);

/* Orders the measures, picks the main ones, and notes the verdict. */
struct diff_verdict
diff_decide(struct comparison *comparison);

/* "slower", "higher", "same", ... */
const char *
measure_name_verdict(const struct measure *measure);
