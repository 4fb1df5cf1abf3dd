/* The parts of the i915 back end. */
#pragma once

#include <i915_drm.h>

#include "perfquery/device-private.h"

/* Newer than Debian 12's headers. */
#define PQ_I915_PARAM_OA_TIMESTAMP_FREQUENCY 57
#define PQ_I915_PERF_PROP_OA_ENGINE_CLASS 9
#define PQ_I915_PERF_PROP_OA_ENGINE_INSTANCE 10

int
pq_i915_get_param(const struct pq_device *device, int param, int *value);

int
pq_i915_add_config(struct pq_device *device, const struct oa_set *set, uint64_t *id);
int
pq_i915_remove_config(struct pq_device *device, uint64_t id);
int
pq_i915_open_stream(struct pq_device *device, const struct pq_kernel_stream_config *config);
int
pq_i915_read_stream(int fd, const struct oa_format *format, void *buffer, size_t size_bytes,
		    struct pq_kernel_reports *reports);

int
pq_i915_create_target(struct pq_device *device, bool is_compute, struct pq_kernel_target *target);
void
pq_i915_destroy_target(struct pq_device *device, const struct pq_kernel_target *target);
int
pq_i915_count_hangs(struct pq_device *device, uint32_t context, uint32_t *count);
int
pq_i915_create_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		      struct pq_kernel_buffer *buffer);
void
pq_i915_destroy_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		       struct pq_kernel_buffer *buffer);
int
pq_i915_submit(struct pq_device *device, const struct pq_kernel_target *target,
	       const struct pq_kernel_submission *submission);
int
pq_i915_wait(struct pq_device *device, const struct pq_kernel_buffer *buffer, uint64_t timeout_ns);
