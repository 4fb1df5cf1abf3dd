/* What a submission waits for is read from gem/i915_gem_execbuffer.c. */
#include "perfquery/kernel/i915-inherit.h"

/* The kernel takes the points of timelines in an array of their own. */
struct waits {
	ARRAY_OF(struct drm_i915_gem_exec_fence) fences;
	ARRAY_OF(uint64_t) points;
};

/* Returns program->buffer_count or more if there is no such buffer. */
static uint32_t
find_target(const struct drm_i915_gem_execbuffer2 *program, uint32_t target_handle)
{
	const struct drm_i915_gem_exec_object2 *objects = PQ_POINTER(program->buffers_ptr);
	uint32_t index = 0;

	if (program->flags & I915_EXEC_HANDLE_LUT)
		return target_handle;
	while (index < program->buffer_count && objects[index].handle != target_handle)
		index++;
	return index;
}

/* A writer also waits for readers, and libdrm_intel names what it writes only in relocations. */
static void
mark_written(const struct drm_i915_gem_execbuffer2 *program,
	     struct drm_i915_gem_exec_object2 *objects)
{
	for (uint32_t i = 0; i < program->buffer_count; i++) {
		const struct drm_i915_gem_relocation_entry *relocations =
			PQ_POINTER(objects[i].relocs_ptr);

		for (uint32_t j = 0; relocations && j < objects[i].relocation_count; j++) {
			if (!relocations[j].write_domain)
				continue;

			uint32_t target = find_target(program, relocations[j].target_handle);
			if (target < program->buffer_count)
				objects[target].flags |= EXEC_OBJECT_WRITE;
		}
	}
}

/* Buffers that opt out of implicit synchronisation cause no wait, and are left out. */
static uint32_t
inherit_objects(const struct drm_i915_gem_execbuffer2 *program,
		struct drm_i915_gem_exec_object2 *objects)
{
	uint32_t count = 0;

	memcpy(objects, PQ_POINTER(program->buffers_ptr), program->buffer_count * sizeof(*objects));
	if (!(program->flags & I915_EXEC_NO_RELOC))
		mark_written(program, objects);
	for (uint32_t i = 0; i < program->buffer_count; i++) {
		if (objects[i].flags & EXEC_OBJECT_ASYNC)
			continue;
		objects[count] = objects[i];
		objects[count].relocation_count = 0;
		objects[count++].flags &= ~(uint64_t)EXEC_OBJECT_CAPTURE;
	}
	return count;
}

static bool
add_wait(struct waits *waits, uint32_t handle, uint32_t flags, uint64_t point)
{
	return array_push(&waits->fences, (struct drm_i915_gem_exec_fence){ handle, flags }) &&
	       array_push(&waits->points, point);
}

static bool
inherit_array(const struct drm_i915_gem_execbuffer2 *program, struct waits *waits)
{
	const struct drm_i915_gem_exec_fence *fences = PQ_POINTER(program->cliprects_ptr);

	for (uint32_t i = 0; fences && i < program->num_cliprects; i++) {
		if ((fences[i].flags & I915_EXEC_FENCE_WAIT) &&
		    !add_wait(waits, fences[i].handle, I915_EXEC_FENCE_WAIT, 0))
			return false;
	}
	return true;
}

/*
 * There is one kind of extension, which may come several times. add_timeline_fence_array() also
 * waits for the present fence, if any, of an entry that signals. So does an entry with no flags.
 */
static bool
inherit_timelines(const struct drm_i915_gem_execbuffer2 *program, struct waits *waits)
{
	for (const struct drm_i915_gem_execbuffer_ext_timeline_fences *extension =
		     PQ_POINTER(program->cliprects_ptr);
	     extension; extension = PQ_POINTER(extension->base.next_extension)) {
		const struct drm_i915_gem_exec_fence *fences = PQ_POINTER(extension->handles_ptr);
		const uint64_t *points = PQ_POINTER(extension->values_ptr);

		for (size_t i = 0; fences && points && i < extension->fence_count; i++) {
			bool signals = fences[i].flags & I915_EXEC_FENCE_SIGNAL;

			if (!add_wait(waits, fences[i].handle, signals ? 0 : fences[i].flags,
				      signals ? 0 : points[i]))
				return false;
		}
	}
	return true;
}

static int
execute_with_fences(struct pq_device *device, struct drm_i915_gem_execbuffer2 execute,
		    const struct drm_i915_gem_execbuffer2 *program)
{
	struct drm_i915_gem_execbuffer_ext_timeline_fences timelines = { 0 };
	struct waits waits = { 0 };
	bool has_memory = true;

	execute.flags |= program->flags &
			 (I915_EXEC_FENCE_IN | I915_EXEC_FENCE_ARRAY | I915_EXEC_USE_EXTENSIONS);
	execute.rsvd2 = (uint32_t)program->rsvd2;
	if (program->flags & I915_EXEC_USE_EXTENSIONS) {
		has_memory = inherit_timelines(program, &waits);
		timelines.fence_count = waits.fences.count;
		timelines.handles_ptr = (uintptr_t)waits.fences.items;
		timelines.values_ptr = (uintptr_t)waits.points.items;
		execute.cliprects_ptr = (uintptr_t)&timelines;
	} else if (program->flags & I915_EXEC_FENCE_ARRAY) {
		has_memory = inherit_array(program, &waits);
		execute.num_cliprects = waits.fences.count;
		execute.cliprects_ptr = (uintptr_t)waits.fences.items;
	}

	int ret = has_memory ? pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_EXECBUFFER2, &execute)
			     : -ENOMEM;
	free(waits.fences.items);
	free(waits.points.items);
	return ret;
}

int
pq_i915_execute_after(struct pq_device *device, const struct drm_i915_gem_execbuffer2 *own,
		      const struct drm_i915_gem_execbuffer2 *program)
{
	struct drm_i915_gem_exec_object2 *objects =
		calloc((size_t)program->buffer_count + own->buffer_count, sizeof(*objects));
	struct drm_i915_gem_execbuffer2 execute = *own;

	if (!objects)
		return -ENOMEM;

	uint32_t count = inherit_objects(program, objects);
	memcpy(objects + count, PQ_POINTER(own->buffers_ptr), own->buffer_count * sizeof(*objects));
	execute.buffers_ptr = (uintptr_t)objects;
	execute.buffer_count += count;

	int ret = execute_with_fences(device, execute, program);
	free(objects);
	return ret;
}
