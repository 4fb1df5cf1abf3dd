/* Shared by the views of batches and of processes. */
#pragma once

#include "analysis/batches/timeline.h"

#define SHEET_MAX_COLUMNS (16 + OA_SET_MAX_COUNTERS)

/* A table of some fixed columns, and then the counters that were asked for. */
struct sheet {
	struct table table;
	size_t fixed_count;
	const struct pq_metric_set *set; /* NULL if no counters were recorded */
	struct column columns[SHEET_MAX_COLUMNS];
	struct cell cells[SHEET_MAX_COLUMNS];
	size_t indexes[OA_SET_MAX_COUNTERS];
};

/* Needs sheet->set. */
int
sheet_begin(struct sheet *sheet, const struct view_request *request,
	    const struct timeline *timeline, const struct column *fixed, size_t fixed_count,
	    struct row_sink *sink);

/* The caller has filled the fixed cells. Without @result, the counters are unknown for @reason. */
int
sheet_add_row(struct sheet *sheet, struct pq_result *result, const char *reason, uint32_t flags,
	      struct row_sink *sink);

/* Lends the totals that follow a record's first @head_bytes; NULL if there are none. */
int
sheet_get_totals(struct pq_reader *reader, const struct pq_record *record, size_t head_bytes,
		 struct pq_result **out);

/* Logs what to record. */
int
sheet_fail_no_batches(const struct view_request *request);

int
view_by_process(const struct view_request *request, struct row_sink *sink);

/* One row for all of the command. -ENODATA, not logged, if the recording has no counts of it. */
int
view_by_command(const struct view_request *request, struct row_sink *sink);
