#include "perfquery/kernel/i915-inherit.h"

#define POINTER(address) ((const void *)(uintptr_t)(address))

/* Buffers that opt out of implicit synchronisation cause no wait, and are left out. */
static uint32_t
inherit_objects(const struct drm_i915_gem_execbuffer2 *program,
		struct drm_i915_gem_exec_object2 *objects)
{
	const struct drm_i915_gem_exec_object2 *theirs = POINTER(program->buffers_ptr);
	uint32_t count = 0;

	for (uint32_t i = 0; i < program->buffer_count; i++) {
		if (theirs[i].flags & EXEC_OBJECT_ASYNC)
			continue;
		objects[count] = theirs[i];
		objects[count].relocation_count = 0;
		objects[count++].flags &= ~(uint64_t)EXEC_OBJECT_CAPTURE;
	}
	return count;
}

/* The fences of a submission are in an array, or in the only extension that there is. */
static struct drm_i915_gem_execbuffer_ext_timeline_fences
get_fences(const struct drm_i915_gem_execbuffer2 *program)
{
	const struct drm_i915_gem_execbuffer_ext_timeline_fences *timeline =
		POINTER(program->cliprects_ptr);
	struct drm_i915_gem_execbuffer_ext_timeline_fences array = { 0 };

	if ((program->flags & I915_EXEC_USE_EXTENSIONS) && timeline)
		return *timeline;
	if ((program->flags & I915_EXEC_FENCE_ARRAY) && program->cliprects_ptr) {
		array.fence_count = program->num_cliprects;
		array.handles_ptr = program->cliprects_ptr;
	}
	return array;
}

/* Leaves in @fences only those that are waited for, copied to @handles and @values. */
static void
keep_waits(struct drm_i915_gem_execbuffer_ext_timeline_fences *fences,
	   struct drm_i915_gem_exec_fence *handles, uint64_t *values)
{
	const struct drm_i915_gem_exec_fence *their_handles = POINTER(fences->handles_ptr);
	const uint64_t *their_values = POINTER(fences->values_ptr);
	size_t count = 0;

	for (size_t i = 0; i < fences->fence_count; i++) {
		if (!(their_handles[i].flags & I915_EXEC_FENCE_WAIT))
			continue;
		values[count] = their_values ? their_values[i] : 0;
		handles[count++] = (struct drm_i915_gem_exec_fence){ their_handles[i].handle,
								     I915_EXEC_FENCE_WAIT };
	}
	fences->base.next_extension = 0;
	fences->fence_count = count;
	fences->handles_ptr = (uintptr_t)handles;
	fences->values_ptr = (uintptr_t)values;
}

int
pq_i915_execute_after(struct pq_device *device, const struct drm_i915_gem_execbuffer2 *own,
		      const struct drm_i915_gem_execbuffer2 *program)
{
	struct drm_i915_gem_execbuffer_ext_timeline_fences fences = get_fences(program);
	struct drm_i915_gem_exec_object2 *objects =
		calloc((size_t)program->buffer_count + own->buffer_count, sizeof(*objects));
	struct drm_i915_gem_exec_fence *handles = calloc(fences.fence_count + 1, sizeof(*handles));
	uint64_t *values = calloc(fences.fence_count + 1, sizeof(*values));
	struct drm_i915_gem_execbuffer2 execute = *own;
	int ret = -ENOMEM;

	if (objects && handles && values) {
		uint32_t count = inherit_objects(program, objects);

		memcpy(objects + count, POINTER(own->buffers_ptr),
		       own->buffer_count * sizeof(*objects));
		execute.buffers_ptr = (uintptr_t)objects;
		execute.buffer_count += count;
		execute.flags |= program->flags & I915_EXEC_FENCE_IN;
		execute.rsvd2 = (uint32_t)program->rsvd2;
		keep_waits(&fences, handles, values);
		if (fences.fence_count && (program->flags & I915_EXEC_USE_EXTENSIONS)) {
			execute.flags |= I915_EXEC_USE_EXTENSIONS;
			execute.cliprects_ptr = (uintptr_t)&fences;
		} else if (fences.fence_count) {
			execute.flags |= I915_EXEC_FENCE_ARRAY;
			execute.cliprects_ptr = fences.handles_ptr;
			execute.num_cliprects = fences.fence_count;
		}
		ret = pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_EXECBUFFER2, &execute);
	}
	free(objects);
	free(handles);
	free(values);
	return ret;
}
