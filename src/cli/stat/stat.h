/* Shared by stat.c (options and passes), run.c (one run of the command) and print.c. */
#pragma once

#include "analysis/output.h"
#include "cli/cli.h"
#include "cli/follow/tally.h"

enum stat_grouping {
	STAT_BY_TOTAL,
	STAT_BY_CONTEXT,
	STAT_BY_PROCESS,
};

/* A counter that was asked for. */
struct stat_counter {
	size_t pass, index;
	/* Over the runs in which it was known, as Welford's method keeps them. */
	uint64_t known_count;
	double mean, squares;
};

struct stat_pass {
	const struct pq_metric_set *set;
	struct tally sum;		 /* of its runs */
	uint64_t run_count, empty_count; /* the runs that gave counts, and the others */
};

struct stat_job {
	char **command; /* NULL with -a alone */
	bool is_system_wide;
	enum stat_grouping grouping;
	uint64_t interval_ns, interval_limit;
	uint64_t repeat_count;

	struct pq_device *device;
	ARRAY_OF(struct stat_pass) passes;
	ARRAY_OF(struct stat_counter) counters;

	struct rules *rules; /* for the findings under a table, else NULL */
	struct row_sink *sink;
	bool is_cut_short; /* a signal ended one of several runs, which may have done less */
	bool has_values;   /* a known value has been printed */
};

/* The counts of one run, or one interval. */
struct stat_outcome {
	struct tallies tallies;
	uint64_t elapsed_ns;
	int command_status;
	bool has_failed; /* the stream ended early, which has been said */
};

/* Runs the command once, and prints intervals if they are wanted. Returns a status, said. */
int
stat_run(struct stat_job *job, const struct pq_metric_set *set, struct stat_outcome *outcome);

/* These return a status, said. The first is for one run of one pass. */
int
stat_print_outcome(struct stat_job *job, const struct stat_outcome *outcome);
int
stat_print_summary(struct stat_job *job, uint64_t elapsed_ns);
