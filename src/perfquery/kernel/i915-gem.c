/* i915: contexts, buffers and submission. */
#include "perfquery/kernel/i915-inherit.h"

#define GTT_VERSION_WITH_MMAP_OFFSET 4

int
pq_i915_create_target(struct pq_device *device, bool is_compute, struct pq_kernel_target *target)
{
	/* Only a map of engines can name a compute engine. I915_EXEC_RENDER selects its second
	 * slot. */
	I915_DEFINE_CONTEXT_PARAM_ENGINES(
		map, 2) = { 0, { { I915_ENGINE_CLASS_RENDER }, { I915_ENGINE_CLASS_COMPUTE } } };
	const struct drm_i915_gem_context_create_ext_setparam set = {
		.base.name = I915_CONTEXT_CREATE_EXT_SETPARAM,
		.param = { .size = sizeof(map),
			   .param = I915_CONTEXT_PARAM_ENGINES,
			   .value = (uintptr_t)&map },
	};
	struct drm_i915_gem_context_create_ext create = {
		.flags = is_compute ? I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS : 0,
		.extensions = (uintptr_t)&set,
	};

	int ret = pq_ioctl(device->fd,
			   is_compute ? DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT
				      : DRM_IOCTL_I915_GEM_CONTEXT_CREATE,
			   &create);
	if (ret)
		return ret;
	/* Haswell has one address space for all clients, so only the kernel can place a buffer. */
	*target = (struct pq_kernel_target){
		.context = create.ctx_id,
		.engine = I915_EXEC_RENDER,
		.relocates = device->gpu.platform.generation->address_dwords == 1,
		.address_base = PQ_OWN_ADDRESS_BASE,
	};
	return 0;
}

void
pq_i915_destroy_target(struct pq_device *device, const struct pq_kernel_target *target)
{
	struct drm_i915_gem_context_destroy destroy = { .ctx_id = target->context };

	pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_CONTEXT_DESTROY, &destroy);
}

int
pq_i915_count_hangs(struct pq_device *device, uint32_t context, uint32_t *count)
{
	struct drm_i915_reset_stats stats = { .ctx_id = context };

	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_GET_RESET_STATS, &stats);
	if (!ret)
		*count = stats.batch_active + stats.batch_pending;
	return ret;
}

/* Kernels before 5.7 have only this way. */
static int
map_legacy(struct pq_device *device, struct pq_kernel_buffer *buffer)
{
	bool has_llc = device->gpu.platform.def->has_llc;
	struct drm_i915_gem_set_domain domain = {
		.handle = buffer->handle,
		.read_domains = has_llc ? I915_GEM_DOMAIN_CPU : I915_GEM_DOMAIN_GTT,
	};
	struct drm_i915_gem_mmap map = {
		.handle = buffer->handle,
		.size = buffer->size_bytes,
		.flags = has_llc ? 0 : I915_MMAP_WC,
	};

	/* Or the zeros of new pages stay in the CPU's cache, and later land on uncached writes. */
	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_SET_DOMAIN, &domain);
	if (!ret)
		ret = pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_MMAP, &map);
	if (!ret)
		buffer->map = (void *)(uintptr_t)map.addr_ptr;
	return ret;
}

static int
map_buffer(struct pq_device *device, struct pq_kernel_buffer *buffer)
{
	const struct oa_platform_def *platform = device->gpu.platform.def;
	/* From Meteor Lake on the GPU snoops a new buffer, as with an LLC (shmem_object_init()). */
	bool is_snooped =
		platform->has_llc || device->gpu.platform.generation->context_only_in_switches;
	struct drm_i915_gem_mmap_offset offset = {
		.handle = buffer->handle,
		.flags = platform->is_discrete ? I915_MMAP_OFFSET_FIXED
			 : is_snooped	       ? I915_MMAP_OFFSET_WB
					       : I915_MMAP_OFFSET_WC,
	};
	int version = 0;

	int ret = pq_i915_get_param(device, I915_PARAM_MMAP_GTT_VERSION, &version);
	if (ret && ret != -EINVAL)
		return ret;
	if (version < GTT_VERSION_WITH_MMAP_OFFSET)
		return map_legacy(device, buffer);
	ret = pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_MMAP_OFFSET, &offset);
	return ret ? ret : pq_kernel_map(device->fd, offset.offset, buffer);
}

int
pq_i915_create_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		      struct pq_kernel_buffer *buffer)
{
	struct drm_i915_gem_create create = { .size = buffer->size_bytes };

	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_CREATE, &create);
	if (ret)
		return ret;
	buffer->handle = create.handle;
	buffer->map = NULL;
	ret = map_buffer(device, buffer);
	if (ret)
		pq_i915_destroy_buffer(device, target, buffer);
	return ret;
}

void
pq_i915_destroy_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		       struct pq_kernel_buffer *buffer)
{
	pq_kernel_close_buffer(device->fd, buffer);
}

static struct drm_i915_gem_exec_object2
describe(const struct pq_kernel_target *target, const struct pq_kernel_buffer *buffer,
	 uint64_t flags)
{
	return (struct drm_i915_gem_exec_object2){
		.handle = buffer->handle,
		.offset = buffer->address,
		.flags = flags | (target->relocates
					  ? 0
					  : EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS),
	};
}

/* Lists each referenced buffer once, and the batch last. Returns how many that makes. */
static uint32_t
list_objects(const struct pq_kernel_target *target, const struct pq_kernel_submission *submission,
	     struct drm_i915_gem_exec_object2 *objects,
	     struct drm_i915_gem_relocation_entry *relocations)
{
	uint32_t count = 0;

	for (size_t i = 0; i < submission->reference_count; i++) {
		const struct pq_kernel_reference *reference = &submission->references[i];
		uint32_t known = 0;

		while (known < count && objects[known].handle != reference->buffer->handle)
			known++;
		if (known == count)
			objects[count++] = describe(target, reference->buffer, EXEC_OBJECT_WRITE);
		/* No buffer is ever at the presumed offset, so the kernel always relocates. */
		relocations[i] = (struct drm_i915_gem_relocation_entry){
			.target_handle = reference->buffer->handle,
			.delta = reference->offset_bytes,
			.offset = reference->dword * sizeof(uint32_t),
			.presumed_offset = UINT64_MAX,
			.read_domains = I915_GEM_DOMAIN_RENDER,
			.write_domain = I915_GEM_DOMAIN_RENDER,
		};
	}
	objects[count] = describe(target, submission->batch, 0);
	if (target->relocates) {
		objects[count].relocation_count = submission->reference_count;
		objects[count].relocs_ptr = (uintptr_t)relocations;
	}
	return count + 1;
}

int
pq_i915_submit(struct pq_device *device, const struct pq_kernel_target *target,
	       const struct pq_kernel_submission *submission)
{
	size_t most = submission->reference_count + 1;
	struct drm_i915_gem_exec_object2 *objects = calloc(most, sizeof(*objects));
	struct drm_i915_gem_relocation_entry *relocations = calloc(most, sizeof(*relocations));
	int ret = -ENOMEM;

	if (objects && relocations) {
		struct drm_i915_gem_execbuffer2 execute = {
			.buffers_ptr = (uintptr_t)objects,
			.buffer_count = list_objects(target, submission, objects, relocations),
			.batch_len = submission->length_bytes,
			.flags = target->engine,
			.rsvd1 = target->context,
		};
		ret = submission->waits
			      ? pq_i915_execute_after(device, &execute, submission->waits)
			      : pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_EXECBUFFER2, &execute);
	}
	free(objects);
	free(relocations);
	return ret;
}

/*
 * GEM_WAIT, whatever its timeout, takes the GPU to its boost frequency until the batch has run
 * (i915_gem_object_boost()). Polling with it would speed up the program that we measure.
 */
static int
poll_buffer(struct pq_device *device, const struct pq_kernel_buffer *buffer)
{
	struct drm_i915_gem_busy query = { .handle = buffer->handle };

	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_BUSY, &query);
	return !ret && query.busy ? -ETIME : ret;
}

int
pq_i915_wait(struct pq_device *device, const struct pq_kernel_buffer *buffer, uint64_t timeout_ns)
{
	struct drm_i915_gem_wait wait = { .bo_handle = buffer->handle,
					  .timeout_ns = MIN(timeout_ns, INT64_MAX) };

	return timeout_ns ? pq_ioctl(device->fd, DRM_IOCTL_I915_GEM_WAIT, &wait)
			  : poll_buffer(device, buffer);
}
