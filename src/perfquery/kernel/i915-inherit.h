#pragma once

#include "perfquery/kernel/i915.h"

/*
 * Submits @own, whose batch is its last object, so that it waits for all that @program will wait
 * for: its fences, and the users of its buffers. It signals none of @program's fences.
 */
int
pq_i915_execute_after(struct pq_device *device, const struct drm_i915_gem_execbuffer2 *own,
		      const struct drm_i915_gem_execbuffer2 *program);
