/* The batches of each process added up, or of all that the layer followed. */
#pragma once

#include "analysis/batches/table.h"

struct process_sum {
	uint32_t process;
	uint32_t flags;
	uint64_t count, gpu_ns, queued_ns;
	bool has_time, has_queueing;
	/* It has periods, which a range takes whole or not at all, or counts that were divided
	 * between neighbouring batches. So it is exact only if nothing is left out. */
	bool needs_all;
	struct pq_result *result;
};

/* A zeroed one is empty. It needs MODEL_TIMELINE. */
struct process_sums {
	bool is_whole_command;		 /* one sum, and a row of counters only */
	bool is_part;			 /* --time or --frames has left some out */
	const struct pq_metric_set *set; /* NULL until a record has counters */
	ARRAY_OF(struct process_sum) list;
	struct batch_gaps gaps;
};

/* Takes any record. */
int
process_sums_add(struct process_sums *sums, const struct model *model,
		 const struct pq_record *record);

/* Those that bear on its counters, besides its result's. */
uint32_t
process_sums_get_flags(const struct process_sums *sums, const struct process_sum *sum,
		       const struct model *model);

/* Once the timeline is whole: adds its batches' times, and gives the table. */
int
process_sums_give(struct process_sums *sums, const struct visitor *visitor);

/* Leaves it with no sums, and usable. */
void
process_sums_release(struct process_sums *sums);
