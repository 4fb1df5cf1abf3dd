/* The explicit fences of DRM_I915_GEM_EXECBUFFER2 (gem/i915_gem_execbuffer.c). */
#include "sim/kernel/i915.h"

/* @point is NULL for an entry of the plain array. */
static int
add_entry(const struct sim_call *call, const struct drm_i915_gem_exec_fence *entry,
	  const uint64_t *point, struct sim_i915_fences *fences)
{
	struct sim_syncobj *syncobj =
		sim_handles_find(&sim_client_of(call)->syncobjs, entry->handle);
	bool waits = entry->flags & I915_EXEC_FENCE_WAIT;
	bool signals = entry->flags & I915_EXEC_FENCE_SIGNAL;

	if (entry->flags & __I915_EXEC_FENCE_UNKNOWN_FLAGS)
		return -EINVAL;
	if (!syncobj)
		return -ENOENT;

	struct sim_fence *fence = sim_syncobj_find(syncobj, point ? *point : 0);
	if (waits && !sim_syncobj_find(syncobj, 0) && !(point && signals))
		return -EINVAL;
	if (point && (signals ? waits && *point : !fence && sim_syncobj_find(syncobj, 0)))
		return -EINVAL;
	/* add_timeline_fence_array() waits for whatever fence it finds, even to signal. */
	if (waits || point)
		sim_push(&fences->awaited, fence ? fence : sim_syncobj_find(syncobj, 0));
	if (signals)
		sim_push(&fences->signals, (struct sim_i915_signal){ syncobj, point ? *point : 0 });
	return 0;
}

static int
add_entries(const struct sim_call *call, uint64_t address, uint64_t count, const uint64_t *points,
	    struct sim_i915_fences *fences)
{
	struct drm_i915_gem_exec_fence *entries =
		sim_copy_array(call, address, count, sizeof(*entries));
	int ret = entries ? 0 : -EFAULT;

	for (size_t i = 0; !ret && i < count; i++)
		ret = add_entry(call, &entries[i], points ? &points[i] : NULL, fences);
	free(entries);
	return ret;
}

static int
add_extensions(const struct sim_call *call, uint64_t next, struct sim_i915_fences *fences)
{
	int ret = 0;

	for (int count = 0; !ret && next; count++) {
		struct drm_i915_gem_execbuffer_ext_timeline_fences extension;

		if (count == SIM_I915_MAX_EXTENSIONS)
			return -E2BIG;
		if (sim_copy_in(call, &extension, next, sizeof(extension)))
			return -EFAULT;
		if (extension.base.name != DRM_I915_GEM_EXECBUFFER_EXT_TIMELINE_FENCES ||
		    extension.base.flags)
			return -EINVAL;

		uint64_t *points = sim_copy_array(call, extension.values_ptr, extension.fence_count,
						  sizeof(*points));
		ret = points ? add_entries(call, extension.handles_ptr, extension.fence_count,
					   points, fences)
			     : -EFAULT;
		free(points);
		next = extension.base.next_extension;
	}
	return ret;
}

/* I915_EXEC_FENCE_SUBMIT waits only for the other job's start. Here it does not wait. */
static int
add_sync_file(const struct sim_call *call, const struct drm_i915_gem_execbuffer2 *request,
	      struct sim_i915_fences *fences)
{
	const uint64_t both = I915_EXEC_FENCE_IN | I915_EXEC_FENCE_SUBMIT;

	if (!(request->flags & both))
		return 0;

	struct sim_fence *fence = sim_sync_file_find(call, (int)request->rsvd2);
	if (!fence || (request->flags & both) == both)
		return -EINVAL;
	if (request->flags & I915_EXEC_FENCE_IN)
		sim_push(&fences->awaited, fence);
	return 0;
}

int
sim_i915_fences_parse(const struct sim_call *call, const struct drm_i915_gem_execbuffer2 *request,
		      struct sim_i915_fences *fences)
{
	bool has_array = request->flags & I915_EXEC_FENCE_ARRAY;
	int ret;

	if (request->flags & I915_EXEC_USE_EXTENSIONS)
		ret = has_array || request->num_cliprects
			      ? -EINVAL
			      : add_extensions(call, request->cliprects_ptr, fences);
	else if (has_array)
		ret = add_entries(call, request->cliprects_ptr, request->num_cliprects, NULL,
				  fences);
	else
		ret = request->num_cliprects || request->cliprects_ptr ? -EINVAL : 0;
	return ret ? ret : add_sync_file(call, request, fences);
}

void
sim_i915_fences_attach(const struct sim_i915_fences *fences, struct sim_job *job)
{
	array_for_each(fence, &fences->awaited)
		sim_job_depend(job, *fence);
	array_for_each(signal, &fences->signals)
		sim_syncobj_set(signal->syncobj, job->fence, signal->point);
}
