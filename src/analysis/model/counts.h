/* Sums of counters that are small enough to keep one for each frame, scope or call. */
#pragma once

#include "analysis/model/values.h"
#include "perfquery/result-private.h"

#define COUNTS_MAX_SETS 32

/* Of one set. It has only the raw counters that the set reads. */
struct counts_sum {
	struct counts_sum *next;
	const struct pq_metric_set *set;
	uint64_t call_count, gpu_ns; /* of the calls in it */
	uint32_t flags;
	struct __attribute__((packed)) counts_raw {
		uint64_t value;
		uint8_t reason;
	} raws[]; /* OA_RAW_TIME and OA_RAW_CLOCK are always there, at those indexes */
};

/* A zeroed one is empty. */
struct counts {
	struct counts_sum *sums;
	struct value_sum *values; /* a scope's include those inside it, so they are never merged */
	uint32_t least_passes;	  /* the fewest sets that one of its calls has had; 0 for no call */
	bool has_failed_call;
};

/* The sets that some counts are of, as they came, each with a result to evaluate them in. */
struct counts_sets {
	struct pq_result *results[COUNTS_MAX_SETS];
	size_t count;
	size_t pass_count; /* the most sets that one call has had */
	struct value_names value_names;
};

/* NULL if memory ran out. */
struct counts_sum *
counts_add(struct counts *counts, const struct pq_metric_set *set, const struct oa_raw *raw,
	   uint32_t flags);

/* Returns 0, -ENOMEM, or -EBADMSG if there are too many sets. */
int
counts_add_call(struct counts *counts, struct counts_sets *sets, const struct gl_call *call);

/* False if memory ran out. */
bool
counts_merge(struct counts *counts, const struct counts *part);

/* NULL if there is none of that set. */
struct counts_sum *
counts_find(const struct counts *counts, const struct pq_metric_set *set);

/* Puts @sum in @result, which is of its set, and returns that. NULL if @sum is. */
struct pq_result *
counts_evaluate(const struct counts_sum *sum, struct pq_result *result);

void
counts_clear(struct counts *counts);

void
counts_sets_release(struct counts_sets *sets);

/* The time of what a call's counters cover. Those of a Vulkan pass have none but their own. */
uint64_t
counts_get_work_ns(const struct gl_call *call);
