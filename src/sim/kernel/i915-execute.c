/*
 * DRM_I915_GEM_EXECBUFFER2 (gem/i915_gem_execbuffer.c). A job sees only the buffers that it
 * lists: on hardware, any other may have been moved out.
 */
#include "sim/kernel/i915.h"

#define FIRST_PLACED_ADDRESS (UINT64_C(1) << 20)
#define LAST_PLACED_ADDRESS (UINT64_C(1) << 31)
#define ILLEGAL_FLAGS                                                                              \
	(__I915_EXEC_UNKNOWN_FLAGS | I915_EXEC_CONSTANTS_MASK | I915_EXEC_RESOURCE_STREAMER)
#define GPU_DOMAINS                                                                                \
	(I915_GEM_DOMAIN_RENDER | I915_GEM_DOMAIN_SAMPLER | I915_GEM_DOMAIN_COMMAND |              \
	 I915_GEM_DOMAIN_INSTRUCTION | I915_GEM_DOMAIN_VERTEX)

struct execution {
	struct sim_call *call;
	const struct sim_model *model;
	struct drm_i915_gem_execbuffer2 *request;
	struct drm_i915_gem_exec_object2 *objects;
	struct sim_buffer **buffers;
	struct sim_i915_fences fences;
	struct sim_space *space;
	bool has_moved;
};

static uint64_t
canonical(uint64_t address)
{
	return (uint64_t)((int64_t)(address << 16) >> 16);
}

static int
select_context(const struct execution *execution, struct sim_context **out)
{
	struct sim_i915_context *context =
		sim_i915_find_context(execution->call, (uint32_t)execution->request->rsvd1);
	size_t ring = execution->request->flags & I915_EXEC_RING_MASK;

	if (!context)
		return -ENOENT;
	if (!context->has_engine_map && ring != I915_EXEC_BSD &&
	    (execution->request->flags & I915_EXEC_BSD_MASK))
		return -EINVAL;
	*out = sim_i915_get_slot(execution->call, context,
				 context->has_engine_map || !ring ? ring : ring - 1);
	if (!*out)
		return -EINVAL;
	(*out)->is_recoverable = context->params[I915_CONTEXT_PARAM_RECOVERABLE];
	return (*out)->is_banned ? -EIO : 0;
}

static int
pin(struct execution *execution, uint32_t index)
{
	const struct drm_i915_gem_exec_object2 *object = &execution->objects[index];
	struct sim_buffer *buffer = execution->buffers[index];
	uint64_t limit = sim_i915_address_space_bytes(execution->model);
	uint64_t address = object->offset & (UINT64_MAX >> 16);

	if (!(object->flags & EXEC_OBJECT_SUPPORTS_48B_ADDRESS))
		limit = MIN(limit, (UINT64_C(1) << 32) - SIM_PAGE_BYTES);
	if (object->offset != canonical(object->offset) || address % SIM_PAGE_BYTES ||
	    (object->alignment && address % object->alignment) ||
	    address + buffer->size_bytes > limit)
		return -EINVAL;
	return sim_space_map(execution->space,
			     (struct sim_mapping){ address, buffer->size_bytes, buffer, 0 })
		       ? 0
		       : -ENOSPC;
}

/* A buffer stays where it was put, unless that place is taken in this job. */
static int
place(struct execution *execution, uint32_t index)
{
	struct sim_device *device = execution->call->device;
	struct sim_buffer *buffer = execution->buffers[index];
	struct sim_mapping mapping = { buffer->placed_address, buffer->size_bytes, buffer, 0 };

	for (uint32_t tries = 0; !mapping.address || !sim_space_map(execution->space, mapping);
	     tries++) {
		if (tries == LAST_PLACED_ADDRESS / buffer->size_bytes)
			return -ENOSPC;
		mapping.address =
			ALIGN_UP(device->next_placed_address,
				 MAX(execution->objects[index].alignment, SIM_PAGE_BYTES));
		if (!mapping.address || mapping.address + buffer->size_bytes > LAST_PLACED_ADDRESS)
			mapping.address = FIRST_PLACED_ADDRESS;
		device->next_placed_address = mapping.address + buffer->size_bytes;
	}
	buffer->placed_address = mapping.address;
	execution->has_moved |= execution->objects[index].offset != mapping.address;
	execution->objects[index].offset = mapping.address;
	return 0;
}

static int
bind_objects(struct execution *execution)
{
	uint32_t count = execution->request->buffer_count;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < count; i++) {
		const struct drm_i915_gem_exec_object2 *object = &execution->objects[i];

		execution->buffers[i] =
			sim_handles_find(&sim_client_of(execution->call)->buffers, object->handle);
		if (!execution->buffers[i])
			return -ENOENT;
		if ((object->flags & __EXEC_OBJECT_UNKNOWN_FLAGS) ||
		    ((object->flags & EXEC_OBJECT_NEEDS_GTT) && execution->model->version >= 80) ||
		    (object->alignment & (object->alignment - 1)) ||
		    (object->relocation_count && sim_i915_is_after_tiger_lake(execution->model)))
			return -EINVAL;
		for (uint32_t j = 0; j < i; j++) {
			if (execution->buffers[j] == execution->buffers[i])
				return -EINVAL;
		}
		if (object->flags & EXEC_OBJECT_PINNED)
			ret = pin(execution, i);
	}
	for (uint32_t i = 0; !ret && i < count; i++) {
		if (!(execution->objects[i].flags & EXEC_OBJECT_PINNED))
			ret = place(execution, i);
	}
	return ret;
}

static int
relocate_one(struct execution *execution, struct sim_buffer *buffer,
	     struct drm_i915_gem_relocation_entry *entry)
{
	uint32_t count = execution->request->buffer_count;
	size_t width = execution->model->version >= 80 ? 8 : 4;
	uint32_t index = entry->target_handle;

	if (!(execution->request->flags & I915_EXEC_HANDLE_LUT)) {
		for (index = 0;
		     index < count && execution->objects[index].handle != entry->target_handle;)
			index++;
	}
	if (index >= count)
		return -ENOENT;
	if ((entry->write_domain & (entry->write_domain - 1)) ||
	    ((entry->write_domain | entry->read_domains) & ~GPU_DOMAINS))
		return -EINVAL;

	struct drm_i915_gem_exec_object2 *target = &execution->objects[index];
	if (entry->write_domain)
		target->flags |= EXEC_OBJECT_WRITE;
	if (entry->presumed_offset == target->offset)
		return 0;
	if (entry->offset % 4 || entry->offset > buffer->size_bytes - width)
		return -EINVAL;

	uint64_t address = canonical(target->offset + (int32_t)entry->delta);
	entry->presumed_offset = target->offset;
	return sim_buffer_write(buffer, entry->offset, &address, width);
}

static int
relocate(struct execution *execution)
{
	int ret = 0;

	if ((execution->request->flags & I915_EXEC_NO_RELOC) && !execution->has_moved)
		return 0;
	for (uint32_t i = 0; !ret && i < execution->request->buffer_count; i++) {
		const struct drm_i915_gem_exec_object2 *object = &execution->objects[i];
		struct drm_i915_gem_relocation_entry *entries =
			sim_copy_array(execution->call, object->relocs_ptr,
				       object->relocation_count, sizeof(*entries));

		if (!entries)
			return -EFAULT;
		for (uint32_t j = 0; !ret && j < object->relocation_count; j++)
			ret = relocate_one(execution, execution->buffers[i], &entries[j]);
		sim_copy_out(execution->call, object->relocs_ptr, entries,
			     object->relocation_count * sizeof(*entries));
		free(entries);
	}
	return ret;
}

/* Implicit synchronisation: a reader waits for the last writer, and a writer for everyone. */
static void
use_buffer(struct sim_job *job, struct sim_buffer *buffer, uint64_t flags)
{
	bool writes = flags & EXEC_OBJECT_WRITE;

	if (!(flags & EXEC_OBJECT_ASYNC)) {
		sim_job_depend(job, buffer->write_fence);
		for (size_t i = 0; writes && i < buffer->uses.count; i++)
			sim_job_depend(job, buffer->uses.items[i]);
	}
	sim_buffer_use(buffer, job->fence, writes);
}

static void
submit(struct execution *execution, struct sim_context *context, uint64_t address)
{
	struct drm_i915_gem_execbuffer2 *request = execution->request;
	struct sim_job *job =
		sim_job_create(context, execution->space, address, execution->call->pid);

	if (execution->model->version == 75 && request->batch_len)
		job->parsed_end = address + request->batch_len;
	for (uint32_t i = 0; i < request->buffer_count; i++)
		use_buffer(job, execution->buffers[i], execution->objects[i].flags);
	sim_i915_fences_attach(&execution->fences, job);
	if (request->flags & I915_EXEC_FENCE_OUT)
		sim_sync_file_create(execution->call, job->fence,
				     (const char *)&request->rsvd2 + sizeof(int));
	sim_gpu_submit(&execution->call->device->gpu, job);
}

static int
execute(struct execution *execution)
{
	const struct drm_i915_gem_execbuffer2 *request = execution->request;
	uint32_t batch = request->flags & I915_EXEC_BATCH_FIRST ? 0 : request->buffer_count - 1;
	struct sim_context *context;

	int ret = sim_i915_fences_parse(execution->call, request, &execution->fences);
	if (!ret)
		ret = select_context(execution, &context);
	if (!ret)
		ret = bind_objects(execution);
	if (ret)
		return ret;
	if ((execution->objects[batch].flags & EXEC_OBJECT_WRITE) ||
	    (uint64_t)request->batch_start_offset + MAX(request->batch_len, 1) >
		    execution->buffers[batch]->size_bytes)
		return -EINVAL;
	ret = relocate(execution);
	if (ret)
		return ret;
	submit(execution, context, execution->objects[batch].offset + request->batch_start_offset);
	for (uint32_t i = 0; execution->has_moved && i < request->buffer_count; i++) {
		size_t at = i * sizeof(*execution->objects) +
			    offsetof(struct drm_i915_gem_exec_object2, offset);

		sim_copy_out(execution->call, request->buffers_ptr + at,
			     &execution->objects[i].offset, sizeof(uint64_t));
	}
	return 0;
}

int64_t
sim_i915_execute(struct sim_call *call)
{
	struct drm_i915_gem_execbuffer2 *request = sim_argument(call);
	struct execution execution = { .call = call,
				       .model = call->device->gpu.model,
				       .request = request };

	if (!request->buffer_count || (request->batch_start_offset | request->batch_len) % 8 ||
	    (request->flags & ILLEGAL_FLAGS) || request->DR1 ||
	    (request->DR4 && request->DR4 != UINT32_MAX))
		return -EINVAL;
	if (request->flags & I915_EXEC_SECURE)
		return execution.model->version >= 110 ? -ENODEV : -EPERM;
	execution.objects = sim_copy_array(call, request->buffers_ptr, request->buffer_count,
					   sizeof(*execution.objects));
	if (!execution.objects)
		return -EFAULT;
	execution.buffers = sim_alloc(request->buffer_count * sizeof(*execution.buffers));
	execution.space = sim_space_create();

	int ret = execute(&execution);
	sim_space_put(execution.space);
	free(execution.objects);
	free(execution.buffers);
	free(execution.fences.awaited.items);
	free(execution.fences.signals.items);
	return ret;
}
