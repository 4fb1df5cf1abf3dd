/* A recording's OA reports, taken in runs that can be summed or evaluated as a block. */
#pragma once

#include "perfquery/oa/walker.h"
#include "perfquery/recording/format.h"

/* The latest correlation, and the rate at which the clocks had run before it. */
struct pq_runs_clock {
	uint64_t count;
	struct pq_correlation_record latest; /* as in the file */
	bool is_new;			     /* `latest` is not yet in what follows */
	bool is_known, is_contradicted;
	uint64_t cpu_ns, ticks; /* of reports, extended */
	double ns_per_tick;
};

struct pq_runs {
	struct pq_walker walker; /* its `gpu` is NULL until the first report */
	struct pq_runs_clock clock;
	uint64_t first_ticks; /* of the first report, extended */
	bool follows_loss;
	bool follows_pause; /* the recorder has left reports out, on purpose */
	struct pq_reader_span span;
};

struct pq_run_limits {
	size_t most;		 /* spans */
	uint64_t boundary_ticks; /* no run holds spans that start on both sides of this */
	/* Gets each record that is no report. Returns 0 or a logged error. May be NULL. */
	int (*visit)(void *user, const struct pq_record *record);
	void *user;
};

/*
 * The run is lent until the next call on the reader, and its ticks count from the first report.
 * Returns as pq_reader_next_span().
 */
int
pq_reader_next_run(struct pq_reader *reader, const struct pq_run_limits *limits,
		   struct pq_run *run);

/* Totals of no span: zeros, and the reasons for the counters that reports lack. */
void
pq_reader_clear_raw(const struct pq_reader *reader, struct oa_raw *raw);

void
pq_reader_add_run(const struct pq_reader *reader, const struct pq_run *run, struct oa_raw *raw);

/* CLOCK_MONOTONIC at a time near the latest run, or 0 if the file does not tell. */
uint64_t
pq_reader_get_cpu_ns(const struct pq_reader *reader, uint64_t ticks);

void
pq_runs_note_correlation(struct pq_reader *reader, const struct pq_correlation_record *record);

void
pq_runs_release(struct pq_runs *runs);
