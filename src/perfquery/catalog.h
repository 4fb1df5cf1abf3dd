#pragma once

#include <perfquery/metrics.h>

#include "oa-metrics/block/row.h"
#include "perfquery/context-private.h"

/* A set compiled for totals with certain reasons. */
struct pq_compiled_set {
	uint8_t reasons[OA_RAW_COUNT];
	struct oa_row *row; /* NULL if that cannot be done */
};

struct pq_metric_set {
	struct pq_catalog *catalog;
	struct pq_metric_set_info info;
	struct oa_set linked;

	/* These only grow, under the catalog's lock; the counts are atomic. */
	unsigned int evaluation_count, compiled_count;
	struct pq_compiled_set compiled[4];

	struct pq_counter counters[];
};

struct pq_catalog_slot {
	const struct oa_entry *entry;
	struct pq_metric_set *set; /* linked on first use */
};

struct pq_catalog {
	struct pq_context *context;
	struct oa_catalog sources;
	pthread_mutex_t lock; /* guards linking */
	ARRAY_OF(struct pq_catalog_slot) slots;
};

/* The catalog of @gpu, which is copied. */
int
pq_catalog_create(struct pq_context *context, const struct oa_gpu *gpu, struct pq_catalog **out);

/* For a set that is in no slot of its catalog. */
void
pq_metric_set_destroy(struct pq_metric_set *set);

/* For one more evaluation. NULL until the set is in frequent use, or if it cannot be compiled. */
const struct oa_row *
pq_metric_set_get_row(const struct pq_metric_set *set, const uint8_t *reasons);

/* RenderBasic if the catalog has it, else Core, else its first set. */
int
pq_catalog_get_default_set(struct pq_catalog *catalog, const struct pq_metric_set **out);
