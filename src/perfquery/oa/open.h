/* Gets a set into the kernel and opens a stream of it, with advice when the kernel says no. */
#pragma once

#include "perfquery/device-private.h"

/* The id of the set's configuration if the kernel has it, else a negative errno, not logged. */
int
pq_oa_find_config(const struct pq_device *device, const struct pq_metric_set *set, uint64_t *id);

/* The id of the set's configuration. It is registered on first use, and then stays. */
int
pq_oa_get_config(struct pq_device *device, const struct pq_metric_set *set, uint64_t *id);

/* Logs what @error, from opening a stream, means and how to fix it. Returns the errno to pass on.
 */
int
pq_oa_explain_open(struct pq_device *device, const struct pq_metric_set *set, int error);

/* The exponent of the longest sampling period that does not exceed @period_ns. */
uint32_t
pq_oa_get_exponent(const struct oa_gpu *gpu, uint64_t period_ns);
