#pragma once

#include <perfquery/metrics.h>

#include "oa-metrics/link.h"
#include "perfquery/context-private.h"

struct pq_metric_set {
	struct pq_catalog *catalog;
	struct pq_metric_set_info info;
	struct oa_set linked;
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

/* RenderBasic if the catalog has it, else Core, else its first set. */
int
pq_catalog_get_default_set(struct pq_catalog *catalog, const struct pq_metric_set **out);
