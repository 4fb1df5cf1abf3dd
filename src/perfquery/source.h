/* The query source: what a kind of sampler implements. query.c keeps the states and the rules. */
#pragma once

#include <perfquery/query.h>

#include "perfquery/result-private.h"

/* The first member of a source's own sampler. */
struct pq_sampler {
	const struct pq_source_ops *ops;
	struct pq_catalog *catalog;
};

enum pq_query_state {
	PQ_QUERY_UNUSED,
	PQ_QUERY_OPEN,
	PQ_QUERY_ENDED,
};

/* The first member of a source's own query, which starts zeroed. */
struct pq_query {
	struct pq_sampler *sampler;
	const struct pq_metric_set *set;
	enum pq_query_state state;
};

struct pq_source_ops {
	size_t query_size;
	/* Refuses, before anything has changed, to begin or end a query now. May be NULL. */
	int (*check_state)(struct pq_sampler *sampler);
	int (*begin)(struct pq_query *query);
	int (*end)(struct pq_query *query);
	/* For an ended query: 0 with @result filled, -EAGAIN unless @wait, or an error. */
	int (*read)(struct pq_query *query, bool wait, struct pq_result *result);
	/* Lets go of an open or ended query, without waiting. */
	void (*abandon)(struct pq_query *query);
	int (*flush)(struct pq_sampler *sampler);
	int (*drain)(struct pq_sampler *sampler); /* gives a descriptor or -1; may be NULL */
	void (*destroy)(struct pq_sampler *sampler);
};
