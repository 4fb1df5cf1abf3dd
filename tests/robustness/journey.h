/* Pieces of work on the public API, for the programs here to repeat. They return 0 or -errno. */
#pragma once

#include <perfquery/perfquery.h>

/* Returned when a call succeeded with a wrong value and no flag. */
#define JOURNEY_WRONG_VALUE 1

/* A hardware context with its queries. Start with a zeroed one. */
struct traveller {
	struct pq_batch *batch;
	struct pq_sampler *sampler;
	const struct pq_metric_set *set;
	struct pq_result *result;
};

int
traveller_start(struct traveller *traveller, struct pq_device *device, const char *set,
		uint32_t flags);

/* Makes @count queries around one draw, checks what each counted, and destroys them. */
int
traveller_measure(struct traveller *traveller, size_t count, uint32_t vertices);

void
traveller_stop(struct traveller *traveller);
