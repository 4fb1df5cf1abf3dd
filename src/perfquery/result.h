#pragma once

#include <perfquery/result.h>

#include "perfquery/catalog.h"

struct pq_result {
	const struct pq_metric_set *set;
	struct oa_raw raw;
	uint32_t flags;
	bool is_evaluated;
	bool is_implausible;
	struct oa_number numbers[]; /* one for each node of the set */
};

/* Replaces the result's totals. */
void
pq_result_set_raw(struct pq_result *result, const struct oa_raw *raw, uint32_t flags);

/* A counter's value, whether or not it is known. @index is in range. */
struct oa_value
pq_result_get_value(struct pq_result *result, size_t index);

/* The most that a counter can be over the result's span; OA_NOT_MEASURED if no one says. */
struct oa_value
pq_result_get_maximum(struct pq_result *result, size_t index);
