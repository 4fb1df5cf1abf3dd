/* The records by which IGT's files describe a GPU. No I/O. */
#pragma once

#include "perfquery/device-private.h"
#include "perfquery/recording/format.h"

#define PQ_TOPOLOGY_MAX_BYTES 2048

/* Whether the device's recordings take xe-perf's form. */
bool
pq_igt_is_xe(const struct pq_device *device);

void
pq_igt_describe_device(const struct pq_device *device, const struct pq_metric_set *set,
		       struct pq_device_record *record);

/* Returns the size, a multiple of 8. */
size_t
pq_igt_describe_topology(const struct oa_gpu *gpu, uint8_t to[PQ_TOPOLOGY_MAX_BYTES]);

struct pq_igt_header {
	const char *name; /* of the file */
	bool is_xe;
	bool has_device;
	bool is_quiet; /* its warnings have been given before */
	struct pq_device_record device;
	ARRAY_OF(uint8_t) topology;
};

/* The format of the file's reports: the platform's, or that of the media engines' unit. */
const struct oa_format *
pq_igt_get_format(const struct pq_igt_header *header, const struct oa_gpu *gpu);

/*
 * The set of a file that does not define its own. The caller closes (*out)->catalog.
 * Returns 0, or -ENOTSUP, -EINVAL or -ENOMEM, logged.
 */
int
pq_igt_find_set(struct pq_context *context, const struct pq_igt_header *header,
		const struct pq_metric_set **out, uint64_t *command_timestamp_hz);
