#pragma once

#include <perfquery/result.h>

#include "perfquery/catalog.h"

/* Counters are not all sampled in the same cycle, so a share may pass its limits a little. */
#define PQ_PERCENT_SLACK 2.0
#define PQ_FREQUENCY_SLACK 1.5
#define PQ_SLACK_TICKS 2

/* The limit in sysfs can be lowered below what the GPU boosts to, hence the wide slack. */
static inline bool
pq_are_clocks_implausible(const struct oa_gpu *gpu, double ticks, double clocks)
{
	return gpu->max_frequency_hz &&
	       clocks * (double)gpu->timestamp_hz > (ticks + PQ_SLACK_TICKS) *
							    (double)gpu->max_frequency_hz *
							    PQ_FREQUENCY_SLACK;
}

/* The EUs work only while the GPU does. Both are percentages. */
static inline bool
pq_is_activity_implausible(double active, double busy)
{
	return active > 2 * busy + PQ_PERCENT_SLACK;
}

struct pq_result {
	const struct pq_metric_set *set;
	struct oa_raw raw;
	uint32_t flags;
	bool is_evaluated, has_maxima;
	bool is_implausible;
	enum oa_reason worst_reason; /* of the values */
	struct oa_value *values;     /* one for each counter, in the same allocation */
	struct oa_number numbers[];  /* one for each node of the set */
};

/* Replaces the result's totals. */
void
pq_result_set_raw(struct pq_result *result, const struct oa_raw *raw, uint32_t flags);

/* The values of all counters, until the result changes. */
const struct oa_value *
pq_result_get_values(struct pq_result *result);

/* A counter's value, whether or not it is known. @index is in range. */
struct oa_value
pq_result_get_value(struct pq_result *result, size_t index);

/* The most that a counter can be over the result's span; OA_NOT_MEASURED if no one says. */
struct oa_value
pq_result_get_maximum(struct pq_result *result, size_t index);
