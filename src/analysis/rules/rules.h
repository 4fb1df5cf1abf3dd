/* Bottleneck rules: those of xml/rules.xml and of the user's files. docs/rules.md has the format.
 */
#pragma once

#include <perfquery/perfquery.h>

#include "oa-metrics/evaluate.h"

/* Names the user's files, separated by colons. */
#define RULES_VARIABLE "PERFQUERY_RULES"

#define RULES_MAX 64 /* a verdict is a mask */
#define RULE_MAX_TESTS 8

enum rule_level {
	RULE_WORK,  /* any counters: a draw's, a scope's, a frame's or a run's */
	RULE_FRAME, /* the times of one frame */
	RULE_RUN,   /* totals that include idle time, when frames are not known */
};

/* What equations can read besides counters. Times are in ns. */
enum rule_fact {
	FACT_FRAME_TIME,
	FACT_FRAME_GPU_TIME,
	FACT_FRAME_SWAP_TIME,
	FACT_FRAME_SYNC_TIME,
	FACT_FRAME_PROFILER_TIME,
	FACT_FRAME_PACING, /* percent of nearby frames that last one refresh of a display */
	FACT_COUNT,
};

/* A $name in an equation. */
struct rule_input {
	char *name;		   /* may hold '*': the greatest of the counters that match */
	enum rule_fact fact;	   /* FACT_COUNT for a counter */
	bool is_peak;		   /* as a percentage of the most that the counter can be */
	uint32_t node;		   /* the constant that takes its value */
	ARRAY_OF(size_t) counters; /* in the set last bound */
};

struct rule_test {
	char *title, *unit, *equation;
	bool is_above;
	double threshold;
	ARRAY_OF(struct oa_node) nodes; /* the last is the value */
	ARRAY_OF(struct rule_input) inputs;
	struct oa_number *numbers;
};

/* Holds if all of its tests do. */
struct rule_case {
	ARRAY_OF(struct rule_test) tests;
};

struct rule_source {
	char *name, *title, *url;
};

/* Holds if any of its cases does. */
struct rule {
	char *name, *title, *advice;
	const struct rule_source *source; /* or NULL */
	enum rule_level level;
	uint64_t min_clocks;
	bool is_fallback;
	ARRAY_OF(struct rule_case) cases;
};

/* Use from one thread at a time. */
struct rules {
	ARRAY_OF(struct rule) list;
	ARRAY_OF(struct rule_source *) sources;
	const struct pq_metric_set *bound;
};

/* What is judged. */
struct rule_subject {
	struct pq_result *result; /* or NULL */
	const double *facts;	  /* FACT_COUNT of them, NAN where unknown; NULL unless a frame */
	bool is_run;
	uint64_t work_ns; /* the GPU time of the calls that @result is of; 0 or UINT64_MAX if
			     unknown */
};

/* Bit i stands for rule i. */
struct rule_verdict {
	uint64_t found;
	uint64_t checked; /* the subject had what some case of the rule reads */
};

#define RULE_MAX_READINGS 12

/* An input of a test, as tables show it. */
struct rule_reading {
	const char *name, *unit;
	double value;
	size_t test;
};

/* Why a rule holds. */
struct rule_evidence {
	const struct rule_case *held;
	double values[RULE_MAX_TESTS];
	struct rule_reading readings[RULE_MAX_READINGS];
	size_t reading_count;
};

/* Loads the built-in rules, those in RULES_VARIABLE, then @path unless NULL. Logs errors. */
int
rules_open(struct pq_context *context, const char *path, struct rules **out);

void
rules_close(struct rules *rules);

/* @evidence, unless NULL, has RULES_MAX entries; those of the rules found are filled. */
struct rule_verdict
rules_judge(struct rules *rules, const struct rule_subject *subject,
	    struct rule_evidence *evidence);

/* Of the rules in @found, those that hold only if no other does go if another is there. */
uint64_t
rules_drop_fallbacks(const struct rules *rules, uint64_t found);

/* The name of a set in @catalog with which @rule can be checked, or NULL. */
const char *
rules_find_set(struct rules *rules, struct rule *rule, struct pq_catalog *catalog);

/*
 * Few sets that together check every rule that this GPU can: the default set, then each time the
 * one that adds the most rules. Returns how many, which is 0 if the default set is broken.
 */
#define RULES_MAX_SETS 8
size_t
rules_choose_sets(struct rules *rules, struct pq_catalog *catalog,
		  const struct pq_metric_set *sets[RULES_MAX_SETS]);

/* A counter by name or alias; NAN if it is unknown, or @result is NULL. */
double
rules_read_counter(struct pq_result *result, const char *name);
