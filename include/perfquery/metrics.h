/* What can be counted: catalogs of metric sets, and their counters. Safe from any thread. */
#ifndef PERFQUERY_METRICS_H
#define PERFQUERY_METRICS_H

#include <perfquery/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The sets of one GPU or platform. */
struct pq_catalog;

/** Counters that the hardware can count at the same time. Lives as long as its catalog. */
struct pq_metric_set;

enum pq_counter_type {
	PQ_COUNTER_UINT64,
	PQ_COUNTER_DOUBLE,
};

enum pq_counter_semantic {
	PQ_SEMANTIC_EVENT,
	PQ_SEMANTIC_DURATION,
	PQ_SEMANTIC_THROUGHPUT,
	PQ_SEMANTIC_RATIO,
	PQ_SEMANTIC_RAW,
	PQ_SEMANTIC_TIMESTAMP,
};

/** This and struct pq_metric_set_info live as long as their set. No string is NULL. */
struct pq_counter {
	const char *name;  /**< the symbol, such as "EuActive" */
	const char *title; /**< for people, and the name in the GL extensions */
	const char *description;
	const char *unit; /**< "ns", "percent", "bytes", ... */
	const char *group;
	const char *equation;
	enum pq_counter_type type;
	enum pq_counter_semantic semantic;
};

struct pq_metric_set_info {
	const char *name; /**< the symbol, such as "RenderBasic" */
	const char *title;
	const char *uuid; /**< of its kernel configuration; "" if it needs no OA unit */
	size_t counter_count;
};

/**
 * The name of a platform, such as "sklgt2", as a static string; NULL past the last.
 * @since 0.1
 */
PQ_API const char *
pq_platform_get_name(size_t index);

/**
 * Open a platform's catalog with no GPU, to list it: it has every counter that any GPU of the
 * platform has. To measure, use the catalog of a device or a sampler.
 *
 * @return 0, or -ENOENT for an unknown platform.
 * @since 0.1
 */
PQ_API int
pq_catalog_open(struct pq_context *context, const char *platform, struct pq_catalog **out);

/**
 * Only for a catalog from pq_catalog_open().
 * @since 0.1
 */
PQ_API void
pq_catalog_close(struct pq_catalog *catalog);

/** @since 0.1 */
PQ_API size_t
pq_catalog_get_set_count(const struct pq_catalog *catalog);

/**
 * @return 0, -ENOENT past the last set, which is not logged, or -ENOMEM.
 * @since 0.1
 */
PQ_API int
pq_catalog_get_set(struct pq_catalog *catalog, size_t index, const struct pq_metric_set **out);

/**
 * Look up a set by name, in any letter case.
 *
 * @return 0, -ENOENT (logged with the nearest names), or -ENOMEM.
 * @since 0.1
 */
PQ_API int
pq_catalog_find_set(struct pq_catalog *catalog, const char *name, const struct pq_metric_set **out);

/** @since 0.1 */
PQ_API const struct pq_metric_set_info *
pq_metric_set_get_info(const struct pq_metric_set *set);

/**
 * A counter of the set, or NULL past the last. Counters of fused-off units are not in the set.
 * @since 0.1
 */
PQ_API const struct pq_counter *
pq_metric_set_get_counter(const struct pq_metric_set *set, size_t index);

/**
 * Look up a counter's index by name or alias, in any letter case.
 *
 * @return 0, or -ENOENT, which is not logged.
 * @since 0.1
 */
PQ_API int
pq_metric_set_find_counter(const struct pq_metric_set *set, const char *name, size_t *index);

#ifdef __cplusplus
}
#endif

#endif
