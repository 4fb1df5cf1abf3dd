/* One pass over the OA reports that a request selects. */
#pragma once

#include "analysis/counters/counters.h"
#include "perfquery/recording/reader.h"

#define SCAN_MAX_PLAIN_COLUMNS 8

struct scan {
	const struct view_request *request;
	struct pq_reader *reader;
	const struct pq_metric_set *set; /* NULL if the file is cut before its first report */
	size_t indexes[OA_SET_MAX_COUNTERS];
	size_t counter_count;
	ARRAY_OF(uint32_t) own_contexts; /* if not empty, others are left out */
	uint32_t flags;			 /* of every row */

	bool has_origin;
	uint64_t origin_ns; /* of the first report, since the recording began */
	struct view_range ticks;
	uint64_t gap_count, gap_ticks;

	struct table_device device;
	struct column columns[SCAN_MAX_PLAIN_COLUMNS + OA_SET_MAX_COUNTERS];
	struct cell cells[SCAN_MAX_PLAIN_COLUMNS + OA_SET_MAX_COUNTERS];
	struct table table;
};

/* Returns -ENODATA, not logged, if the recording is whole and has no reports. */
int
scan_open(const struct view_request *request, struct scan **out);

/* Logs what to record if @ret is that -ENODATA. Returns @ret. */
int
scan_explain(const struct view_request *request, int ret);

void
scan_close(struct scan *scan);

/* The next run of at most @most spans. -ENODATA after the last. */
int
scan_next(struct scan *scan, size_t most, struct pq_run *run);

/* Since the recording began: what --time counts. */
uint64_t
scan_get_time_ns(const struct scan *scan, uint64_t ticks);

/* The id, or null with the reason. */
struct cell
scan_describe_context(const struct scan *scan, uint32_t context);

/* Begins a table of @plain columns and the counters. */
int
scan_begin_table(struct scan *scan, struct row_sink *sink, const struct column *plain,
		 size_t plain_count);

int
scan_end_table(struct scan *scan, struct row_sink *sink);

/* The views. */
int
counters_by_total(const struct view_request *request, struct row_sink *sink);
int
counters_by_context(const struct view_request *request, struct row_sink *sink);
int
counters_by_sample(const struct view_request *request, struct row_sink *sink);
int
counters_trace(const struct view_request *request, struct trace *trace);
