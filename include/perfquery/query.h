/*
 * Queries: the counts of one context between two points in its commands.
 *
 * Use a sampler and its queries from one thread at a time. Different samplers may be used from
 * different threads.
 */
#ifndef PERFQUERY_QUERY_H
#define PERFQUERY_QUERY_H

#include <perfquery/device.h>
#include <perfquery/result.h>
#include <perfquery/sink.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Takes snapshots in one hardware context or GL context. */
struct pq_sampler;

struct pq_query;

enum pq_sampler_flag {
	/**
	 * Start a thread that drains the OA stream, so that spans of any length stay exact. It also
	 * lets the stream stay open for 100 ms after the last query, which saves reopening it.
	 */
	PQ_SAMPLER_DRAIN_THREAD = 1 << 0,
};

struct pq_sampler_options {
	size_t size;
	const struct pq_sink *sink; /**< required; it is copied */
	uint64_t flags;		    /**< enum pq_sampler_flag */
};

/**
 * Make a sampler of OA counters. Nothing reaches the kernel until a query begins.
 *
 * @return 0, or -EINVAL if the sink lacks a function or a flag is unknown.
 * @since 0.1
 */
PQ_API int
pq_sampler_create(struct pq_device *device, const struct pq_sampler_options *options,
		  struct pq_sampler **out);

/**
 * Destroy its queries first. This waits for snapshots that the GPU has still to take.
 * @since 0.1
 */
PQ_API void
pq_sampler_destroy(struct pq_sampler *sampler);

/**
 * The sets that this sampler's queries can use. Lives at least as long as the sampler.
 * @since 0.1
 */
PQ_API struct pq_catalog *
pq_sampler_get_catalog(struct pq_sampler *sampler);

/**
 * Submit the snapshots taken so far, so that polling will come to an end.
 *
 * @return 0, or the sink's error.
 * @since 0.1
 */
PQ_API int
pq_sampler_flush(struct pq_sampler *sampler);

/**
 * Take in the OA stream's reports, without blocking. Beginning, ending and polling do that too.
 * With no drain thread, a query that stays open for minutes needs this whenever the descriptor is
 * readable, or its result says PQ_RESULT_REPORTS_LOST.
 *
 * @param fd gets the descriptor to poll, which is lent until the next call on this sampler or one
 *           of its queries
 * @return 0, or -ENODATA, which is not logged, if the sampler has no reports to wait for.
 * @since 0.1
 */
PQ_API int
pq_sampler_drain(struct pq_sampler *sampler, int *fd);

/**
 * @param set from the sampler's catalog
 * @return 0, -EINVAL for a set of another catalog, or -ENOMEM.
 * @since 0.1
 */
PQ_API int
pq_query_create(struct pq_sampler *sampler, const struct pq_metric_set *set, struct pq_query **out);

/**
 * Never waits, whatever state the query is in.
 * @since 0.1
 */
PQ_API void
pq_query_destroy(struct pq_query *query);

/**
 * Start counting, and forget any earlier result. Queries of one set may overlap in any way.
 *
 * A GPU counts one set for one context at a time. To change either, this waits for the GPU to
 * finish the queries that have ended, whose results are kept.
 *
 * @return 0; -EALREADY if the query has begun; -EBUSY if a query of another set or context is
 *         open, or another process has the OA unit; -EACCES; -ENOTSUP for a media set, which
 *         only a stream can read; or another error of the kernel or the sink.
 * @since 0.1
 */
PQ_API int
pq_query_begin(struct pq_query *query);

/**
 * @return 0, -EINVAL if the query has not begun, -EIO if the driver has replaced its context, or
 *         the sink's error. After a failure the query has no result, and can begin again.
 * @since 0.1
 */
PQ_API int
pq_query_end(struct pq_query *query);

/**
 * Copy the query's totals into @result if they are ready. Never blocks and never flushes. A
 * result can be read again until the query begins again.
 *
 * @return 0; -EAGAIN if not ready; -EINVAL if the query has not ended or @result is of another
 *         set; -EIO if the GPU dropped the snapshots, as it does after a hang.
 * @since 0.1
 */
PQ_API int
pq_query_poll(struct pq_query *query, struct pq_result *result);

/**
 * Like pq_query_poll(), but flushes and sleeps until the totals are ready.
 * @since 0.1
 */
PQ_API int
pq_query_wait(struct pq_query *query, struct pq_result *result);

#ifdef __cplusplus
}
#endif

#endif
