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

struct pq_oa_request {
	const struct pq_metric_set *set;
	bool has_context; /* it is for the queries of `context`, and has a period to suit them */
	uint32_t context;
	uint64_t period_ns;  /* rounded down, also so that no counter wraps unseen */
	bool is_optional;    /* if the open alone lacks privilege, give -EPERM and log nothing */
	bool is_for_another; /* process, which has tried itself: log nothing, and try no less */
	uint64_t wake_period_ns; /* as in struct pq_stream_options */

	uint64_t period_ticks; /* on return; 0 if the stream gives no reports */
};

/* Every stream is opened here. Returns its descriptor, or a logged error. */
int
pq_oa_open(struct pq_device *device, struct pq_oa_request *request);
