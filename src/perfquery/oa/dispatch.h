/*
 * Counts a dispatch that the driver runs in a queue of its own, in the queries that are open. The
 * snapshots go over to that queue before it and come back after it, so nothing else of the context
 * runs meanwhile. Plain C with no helpers of ours, since Mesa includes it.
 */
#pragma once

#include <perfquery/query.h>
#include <stdbool.h>

struct pq_compute_queue {
	bool has_own_engine; /* it is not of the render class */
	/*
	 * Submits what the sink has, and makes its functions act on the compute queue, or the
	 * render queue again. Commands of both that write one buffer must run in the order of
	 * emission.
	 */
	void (*select)(void *sink_user, bool is_compute);
};

/* Whether this sampler, of pq_sampler_create(), has a query open. Only then is the next needed. */
bool
pq_sampler_is_counting(const struct pq_sampler *sampler);

/*
 * Around one dispatch, with no other call on the sampler in between. Where the OA unit has to
 * change contexts, both wait for the GPU. What fails makes the open queries' results incomplete.
 */
void
pq_sampler_begin_dispatch(struct pq_sampler *sampler, const struct pq_compute_queue *queue);
void
pq_sampler_end_dispatch(struct pq_sampler *sampler);

/* Whether a query's result has the time and statistics of a dispatch, but not its OA counters. */
bool
pq_query_lacks_dispatch(const struct pq_query *query);
