/* A set as a recording defines it: linked for one GPU, so that it reads back anywhere. No I/O. */
#pragma once

#include "perfquery/recording/format.h"

struct pq_definition {
	uint64_t id;
	struct pq_metric_set *set;
	struct pq_result *result; /* for totals that are decoded */
	struct oa_tables tables;
	struct oa_counter_def *defs;
};

/* The payload of PQ_RECORD_SET, which begins with its id, to be freed. NULL if no memory. */
void *
pq_definition_encode(const struct pq_metric_set *set, size_t *size_bytes);

/* Returns 0, or -EINVAL or -ENOMEM, not logged. */
int
pq_definition_decode(struct pq_context *context, const void *data, size_t size_bytes,
		     struct pq_definition **out);

void
pq_definition_destroy(struct pq_definition *definition);

/* Fills definition->result from what pq_totals_encode() wrote. False if that is malformed. */
bool
pq_definition_decode_totals(struct pq_definition *definition, const void *data, size_t size_bytes);
