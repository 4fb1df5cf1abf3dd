/* Plans: which sets to measure, one pass each, to get counters that no one set has. */
#ifndef PERFQUERY_PLAN_H
#define PERFQUERY_PLAN_H

#include <perfquery/metrics.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Never changes, so it is safe from any thread. Destroy it before its catalog. */
struct pq_plan;

/**
 * Find the fewest sets that hold all of @count counters, by name or alias, in any letter case.
 * Of equally good sets, those that the catalog lists first win.
 *
 * The search is exact. Should it take more than a million steps, it logs a warning and gives the
 * best plan so far.
 *
 * @return 0, -ENOENT (logged with the nearest names), -EINVAL if @count is 0, or -ENOMEM.
 * @since 0.1
 */
PQ_API int
pq_plan_create(struct pq_catalog *catalog, const char *const *names, size_t count,
	       struct pq_plan **out);

/** @since 0.1 */
PQ_API void
pq_plan_destroy(struct pq_plan *plan);

/**
 * The set of a pass, or NULL past the last.
 * @since 0.1
 */
PQ_API const struct pq_metric_set *
pq_plan_get_pass(const struct pq_plan *plan, size_t pass);

/**
 * Where to find the counter that was names[@name_index]: its pass, and its index in that set.
 *
 * @return 0, or -ENOENT past the last name.
 * @since 0.1
 */
PQ_API int
pq_plan_locate(const struct pq_plan *plan, size_t name_index, size_t *pass, size_t *counter_index);

#ifdef __cplusplus
}
#endif

#endif
