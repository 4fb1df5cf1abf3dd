/* How a view gives its rows: some fixed columns, then the counters that were asked for. */
#pragma once

#include "analysis/loop/loop.h"

/* Flags of a recording that every sum over it repeats: CSV has no other place for them. */
#define VIEW_FLAGS_OF_SUMS (PQ_RESULT_TRUNCATED | PQ_RESULT_INCOMPLETE | PQ_RESULT_IMPLAUSIBLE)

#define VIEW_TABLE_MAX_COLUMNS (16 + OA_SET_MAX_COUNTERS)

struct view_table {
	struct table table;
	struct table_device device;
	struct row_sink *sink;
	const struct pq_metric_set *set;
	size_t fixed_count;
	struct column columns[VIEW_TABLE_MAX_COLUMNS];
	struct cell cells[VIEW_TABLE_MAX_COLUMNS];
	size_t indexes[OA_SET_MAX_COUNTERS]; /* in the set, of each counter's column */
};

/* @set is NULL if no counters were recorded. */
int
view_table_begin(struct view_table *table, const struct visitor *visitor,
		 const struct column *fixed, size_t fixed_count, const struct pq_metric_set *set);

/* The caller has filled the fixed cells. Without @result, the counters are unknown for @reason. */
int
view_table_add_row(struct view_table *table, struct pq_result *result, const char *reason,
		   uint32_t flags);

/* Unless @count is 0, notes what the rows flagged incomplete lack: "@what: @count (@why)". */
int
view_note_missing(struct row_sink *sink, const char *what, uint64_t count, const char *why);

/* Every table ends here. Notes what the recording says that it lacks. */
int
view_end(const struct visitor *visitor, uint32_t flags);
