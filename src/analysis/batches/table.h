/* The ends of a table of batches or of processes. */
#pragma once

#include "analysis/loop/table.h"

/* The batches behind some rows that lack times or counts. */
struct batch_gaps {
	uint64_t untimed[PQ_BATCH_GAP_COUNT + 1];
	uint64_t uncounted;
	uint64_t periods; /* records of a process's totals, which do not tell single batches */
};

/* Whether it has a start and a finish; if not, it is counted in @gaps. */
bool
batch_gaps_check_times(struct batch_gaps *gaps, const struct pq_batch_record *batch);

/* Gives -ENODATA, logged, if the recording has no batches; nor, unless @is_of_batches, totals. */
int
batch_table_check(const struct visitor *visitor, bool is_of_batches);

int
batch_table_begin(struct view_table *table, const struct visitor *visitor,
		  const struct column *fixed, size_t fixed_count, const struct pq_metric_set *set);

int
batch_table_end(const struct visitor *visitor, const struct batch_gaps *gaps);
