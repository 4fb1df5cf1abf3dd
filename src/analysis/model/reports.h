/*
 * The OA reports that a request selects. In a recording of a command only its own contexts count,
 * and a context can be announced after its first reports. So the first pass gets everyone's runs;
 * the sums, and later passes, have only the command's.
 */
#pragma once

#include "analysis/view.h"
#include "perfquery/recording/batch-records.h"
#include "perfquery/recording/runs.h"
#include "util/array.h"

struct reports_sum {
	uint32_t context; /* 0 if they are not told apart */
	uint32_t flags;
	uint32_t context_flags; /* these hold only where it stands for its context */
	uint64_t count;		/* of spans */
	uint64_t first_ticks, end_ticks;
	struct oa_raw raw;
};

struct reports {
	const struct view_request *request;
	struct pq_reader *reader;
	const struct pq_metric_set *set; /* NULL until a report has been read */
	bool is_of_command;
	bool is_whole_gpu; /* yet its work could not be told from others', so all count */
	bool has_others;   /* this pass's runs may not be the command's */
	bool is_whole;	   /* the first pass has ended */
	ARRAY_OF(uint32_t) own_contexts;
	/* By context. They lack the gaps in which counters may have wrapped, so ratios stay true.
	 */
	ARRAY_OF(struct reports_sum *) sums;

	/* Of this pass. */
	bool has_origin;
	int64_t origin_ns; /* of the first report, since the recording began */
	struct view_range ticks;
	uint64_t end_ticks; /* of the latest run */
	uint64_t gap_count, gap_ticks;
	uint64_t period_ns; /* 0 if the recording does not say */
};

/* Since the recording began: what --time counts. */
uint64_t
reports_get_time_ns(const struct reports *reports, uint64_t ticks);

/* On CLOCK_MONOTONIC, for a time near the latest run. Without correlations it counts from 0. */
uint64_t
reports_get_cpu_ns(const struct reports *reports, uint64_t ticks);

/* Whether reports are missing in it. The kernel tells of a loss ahead of those that came before. */
bool
reports_is_gap(const struct reports *reports, const struct pq_run *run);

/* The id, or null with the reason. */
struct cell
reports_describe_context(const struct reports *reports, uint32_t context);

/* A sum whose count is 0 begins anew. A gap in which counters may have wrapped adds no counts. */
void
reports_add_run(const struct reports *reports, struct reports_sum *sum, const struct pq_run *run);

/* Adds up all the sums. */
void
reports_get_total(const struct reports *reports, struct reports_sum *total);

/* Forgets the sums and the gaps so far. */
void
reports_clear_sums(struct reports *reports);

/* The rest is for the loop. */

void
reports_begin_pass(struct reports *reports, const struct view_request *request,
		   struct pq_reader *reader);

/* Takes any record. False if memory ran out. */
static inline bool
reports_add_record(struct reports *reports, const struct pq_record *record)
{
	if (record->type == PQ_RECORD_WHOLE_GPU)
		reports->is_whole_gpu = true;
	return record->type != PQ_RECORD_OWN_CONTEXT || record->size_bytes < sizeof(uint32_t) ||
	       reports->is_whole ||
	       array_push(&reports->own_contexts, *(const uint32_t *)record->data);
}

void
reports_limit_run(const struct reports *reports, struct pq_run_limits *limits);

/* Whether the run is selected. Adds to its flags. */
bool
reports_take_run(struct reports *reports, struct pq_run *run);

int
reports_add_to_sums(struct reports *reports, const struct pq_run *run, bool is_by_context);

void
reports_end_pass(struct reports *reports);

void
reports_release(struct reports *reports);
