/* Measured values. A value is exact, or the result has a flag that says why it is not. */
#ifndef PERFQUERY_RESULT_H
#define PERFQUERY_RESULT_H

#include <perfquery/metrics.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The totals of one set over some span. Use one result from one thread at a time. */
struct pq_result;

enum pq_result_flag {
	PQ_RESULT_SIMULATED = 1 << 0,	      /**< from the simulated GPU */
	PQ_RESULT_REPORTS_LOST = 1 << 1,      /**< a wrap or context switch may have gone unseen */
	PQ_RESULT_TRUNCATED = 1 << 2,	      /**< the data ends before the work did */
	PQ_RESULT_PREEMPTED = 1 << 3,	      /**< another context ran in between; it is left out */
	PQ_RESULT_SHARED_GPU = 1 << 4,	      /**< others' work may be included */
	PQ_RESULT_FREQUENCY_CHANGED = 1 << 5, /**< the core clock changed during the span */
	PQ_RESULT_MULTI_PASS = 1 << 6,	      /**< counters come from different runs */
	PQ_RESULT_SEPARATE_BATCH = 1 << 7,    /**< time between batches dilutes times and shares */
	PQ_RESULT_ESTIMATED = 1 << 8,	      /**< inferred, not measured */
	PQ_RESULT_IMPLAUSIBLE = 1 << 9,	      /**< a value is impossible for this GPU */
	PQ_RESULT_INCOMPLETE = 1 << 10,	      /**< some work or some counters were not counted */
};

/**
 * The name of one flag, such as "reports-lost", or NULL if it is none.
 * @since 0.1
 */
PQ_API const char *
pq_result_flag_get_name(uint32_t flag);

/**
 * Make a result of zero span, for queries and streams to fill. Destroy it before the set's
 * catalog, device, sampler or reader.
 * @since 0.1
 */
PQ_API int
pq_result_create(const struct pq_metric_set *set, struct pq_result **out);

/** @since 0.1 */
PQ_API void
pq_result_destroy(struct pq_result *result);

/**
 * Add @part to @total. Raw counts are summed and then evaluated, so ratios come out right.
 *
 * @return 0, or -EINVAL if their sets differ.
 * @since 0.1
 */
PQ_API int
pq_result_add(struct pq_result *total, const struct pq_result *part);

/**
 * A mask of enum pq_result_flag. Later releases may add flags.
 * @since 0.1
 */
PQ_API uint32_t
pq_result_get_flags(struct pq_result *result);

/**
 * The value of the set's counter number @index. Either call reads either type; a double read as
 * an integer is rounded down.
 *
 * @return 0, -ENOENT past the last counter, -ENODATA if the value is unknown, or -ERANGE if a
 * double that is read as an integer is negative or too large.
 * @since 0.1
 */
PQ_API int
pq_result_get_uint64(struct pq_result *result, size_t index, uint64_t *value);
PQ_API int
pq_result_get_double(struct pq_result *result, size_t index, double *value);

/**
 * Why a counter's value is unknown, as a static string; NULL if it is known.
 * @since 0.1
 */
PQ_API const char *
pq_result_get_reason(struct pq_result *result, size_t index);

#ifdef __cplusplus
}
#endif

#endif
