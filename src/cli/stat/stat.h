/* Shared by stat.c (options and passes), run.c (the runs of the command) and print.c. */
#pragma once

#include "analysis/counters/totals.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "perfquery/device-private.h"
#include "recorder/recorder.h"

/* A counter that was asked for. */
struct stat_counter {
	size_t pass, index;
	/* Over the runs in which it was known, as Welford's method keeps them. */
	uint64_t known_count;
	double mean, squares;
};

struct stat_pass {
	const struct pq_metric_set *set;
	struct pq_result *sum;		 /* of its runs */
	uint32_t flags;			 /* of them all */
	uint64_t run_count, empty_count; /* the runs that gave counts, and the others */
};

struct stat_job {
	struct cli *cli;
	struct recorder_options recording;
	const char *user;
	enum totals_grouping grouping;
	uint64_t repeat_count;

	struct pq_device *device;
	ARRAY_OF(struct stat_pass) passes;
	ARRAY_OF(struct stat_counter) counters;
	const char *asked_names; /* as -e gave them, or NULL */

	struct rules *rules; /* for the findings under a table, else NULL */
	struct destination output;
	struct row_sink *sink;
	ARRAY_OF(char *) missing; /* what the runs' recordings say that they lack */
	uint64_t interval_count;
	bool is_cut_short; /* a signal ended one of several runs, which may have done less */
	bool has_values;   /* a known value has been printed */
};

/* These return a status, said. This one runs the command as often as it takes, and prints. */
int
stat_measure(struct stat_job *job, int *command_status);

/* The rows of one run, or one interval, of one pass. */
int
stat_print_part(struct stat_job *job, const struct totals_part *part, uint64_t elapsed_ns);

int
stat_print_summary(struct stat_job *job, uint64_t elapsed_ns);
