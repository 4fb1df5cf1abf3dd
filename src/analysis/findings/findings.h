/* What was found in a run: its bottlenecks, and the rules that hold. */
#pragma once

#include "analysis/findings/words.h"
#include "analysis/rules/rules.h"
#include "analysis/view.h"

enum finding_place {
	FINDING_NOWHERE,
	FINDING_IN_TOTALS,
	FINDING_IN_FRAMES,
	FINDING_IN_DRAWS,
};

/* Of a rule. The evidence, frame and call are those of the costliest instance. */
struct finding {
	enum finding_place place;
	uint64_t count; /* of frames or draws */
	double share;	/* percent of all frames' time, or of the totals' span; NAN if unknown */
	struct rule_evidence evidence;
	uint64_t worst_ns;
	uint32_t process, frame;
	uint64_t call, stack;
};

/* A rule that holds for the pass or shader that a bottleneck names. The evidence is of its sum. */
struct limiting_unit {
	const struct bottleneck *bottleneck;
	size_t rule;
	struct finding finding;
};

/* Start with `rules` and `verb` set and the rest zero. */
struct findings {
	struct rules *rules;
	const char *verb;	    /* how to measure again, such as "perfquery-cli stat" */
	const char *command;	    /* what was measured, or NULL */
	struct pq_catalog *catalog; /* of the GPU, if its counters were recorded */
	bool wants_frames;	    /* whether it is worth saying that they were not recorded */
	uint64_t checked;
	uint32_t flags;			       /* enum pq_result_flag */
	uint64_t uncounted_calls, other_sets;  /* how many make them incomplete */
	const struct experiments *experiments; /* NULL unless `experiment` can run the program */
	uint64_t start_ns;
	bool lacks_calls; /* they were not asked for, and bottlenecks need them */
	struct bottlenecks bottlenecks;
	ARRAY_OF(struct limiting_unit) units;
	struct finding of_rule[RULES_MAX];
};

/* Findings in less than this percentage of the time are left out. */
#define FINDING_MIN_SHARE 1.0

/* The catalog of the Intel GPU that gave @result; NULL for portable counters. */
struct pq_catalog *
findings_get_catalog(const struct pq_result *result);

/* Judges the totals of a run. */
void
findings_add_totals(struct findings *findings, struct pq_result *result);

/*
 * Puts in @order the numbers of the rules found that stand beneath no bottleneck, the greatest
 * share first. Returns how many.
 */
size_t
findings_sort(const struct findings *findings, size_t order[RULES_MAX]);

/*
 * Whether a rule that should have been checked was not. Then @command is what would record its
 * counters, which the caller frees, or NULL if this GPU has none.
 */
bool
findings_get_gap(const struct findings *findings, size_t rule, char **command);

/*
 * experiment.c. For a bottleneck about the draws of a shader or pass: what the recording's
 * experiments say of those, if it has any; and the command that tries them, which the caller frees.
 * Both are NULL for any other.
 */
const struct experiment_target *
findings_get_experiment(const struct findings *findings, const struct bottleneck *bottleneck);
char *
findings_suggest_experiment(const struct findings *findings, const struct bottleneck *bottleneck);

/* Whether some finding shows this frame as its example. */
bool
findings_have_example(const struct findings *findings, const struct pq_frame_record *record);

/* The names of the bottlenecks that need calls, and the command that records those. */
#define FINDINGS_OF_CALLS "gpu upload compile sync driver program vsync"
#define FINDINGS_CALLS_COMMAND "perfquery-cli record --calls -- %s"

/* A sentence for a run without bottlenecks; else NULL. */
const char *
findings_get_verdict(const struct findings *findings);

/* Such as "93.6 % of the busy time, above 80 (EuActive 73.80 %, GpuBusy 78.80 %)". */
struct phrase
findings_describe_test(const struct rule_evidence *evidence, size_t test);
