/* GEM buffers (i915_gem.c, gem/i915_gem_{create,mman,domain,wait}.c). */
#include "sim/gpu/ledger.h"
#include "sim/kernel/i915.h"

/* The size comes first and the handle next, with or without extensions. */
static int64_t
create(struct sim_call *call, struct drm_i915_gem_create *request)
{
	int64_t handle = sim_drm_create_buffer(call, request->size);

	if (handle < 0)
		return handle;
	request->handle = handle;
	request->size =
		((struct sim_buffer *)sim_handles_find(&sim_client_of(call)->buffers, handle))
			->size_bytes;
	return 0;
}

/* i915_gem_userptr_ioctl(). The pages are looked for at once only if the caller asks. */
static int64_t
borrow(struct sim_call *call, struct drm_i915_gem_userptr *request)
{
	uint8_t byte;

	if ((request->flags &
	     ~(I915_USERPTR_READ_ONLY | I915_USERPTR_UNSYNCHRONIZED | I915_USERPTR_PROBE)) ||
	    !request->user_size || (request->user_ptr | request->user_size) % SIM_PAGE_BYTES)
		return -EINVAL;
	if (request->flags & I915_USERPTR_UNSYNCHRONIZED)
		return -ENODEV;
	if ((request->flags & I915_USERPTR_PROBE) &&
	    (sim_copy_in(call, &byte, request->user_ptr, 1) ||
	     sim_copy_in(call, &byte, request->user_ptr + request->user_size - 1, 1)))
		return -EFAULT;

	struct sim_buffer *buffer =
		sim_buffer_borrow(call->pid, request->user_ptr, request->user_size);
	if (!buffer)
		return -ENOMEM;
	request->handle = sim_handles_add(&sim_client_of(call)->buffers, buffer);
	return 0;
}

static int64_t
get_mmap_offset(struct sim_call *call, struct sim_buffer *buffer,
		struct drm_i915_gem_mmap_offset *request)
{
	if (request->extensions || request->flags > I915_MMAP_OFFSET_FIXED)
		return -EINVAL;
	if (!buffer->map || (request->flags == I915_MMAP_OFFSET_FIXED) !=
				    (call->device->gpu.model->memory == SIM_DISCRETE))
		return -ENODEV;
	request->offset = sim_drm_get_mmap_offset(call->device, buffer);
	return 0;
}

static int64_t
map_legacy(struct sim_call *call, const struct sim_buffer *buffer,
	   const struct drm_i915_gem_mmap *request)
{
	const struct sim_model *model = call->device->gpu.model;

	if (model->memory == SIM_DISCRETE || model->version > 120)
		return -EOPNOTSUPP;
	if (request->flags & ~(uint64_t)I915_MMAP_WC)
		return -EINVAL;
	call->reply.fd_offset = offsetof(struct drm_i915_gem_mmap, addr_ptr);
	return sim_drm_reply_memory(call, buffer, request->offset, request->size);
}

/* i915_gem_object_boost(): any wait for a job that has not started raises the frequency. */
static int64_t
wait(struct sim_call *call, const struct sim_buffer *buffer, int64_t timeout_ns)
{
	array_for_each(use, &buffer->uses) {
		if (!(*use)->has_started && !(*use)->is_boosted)
			sim_ledger_event(&call->device->gpu, "boost", "\"pid\": %d", call->pid);
		(*use)->is_boosted = true;
		sim_fence_await(*use);
	}
	if (!sim_buffer_is_busy(buffer))
		return 0;
	return sim_block_until(call, timeout_ns < 0 ? SIM_NEVER : call->started_ns + timeout_ns);
}

/* Reading and writing take the same arguments. */
static int64_t
transfer(struct sim_call *call, struct sim_buffer *buffer,
	 const struct drm_i915_gem_pwrite *request, bool is_write)
{
	if (sim_i915_is_after_tiger_lake(call->device->gpu.model))
		return -EOPNOTSUPP;
	if (!buffer->map || request->offset > buffer->size_bytes ||
	    request->size > buffer->size_bytes - request->offset)
		return -EINVAL;
	if (sim_buffer_is_busy(buffer))
		return wait(call, buffer, -1);
	if (is_write)
		return sim_copy_in(call, buffer->map + request->offset, request->data_ptr,
				   request->size);
	return sim_copy_out(call, request->data_ptr, buffer->map + request->offset, request->size);
}

static int64_t
tile(struct sim_call *call, struct sim_buffer *buffer, bool is_set)
{
	struct drm_i915_gem_set_tiling *set = sim_argument(call);
	struct drm_i915_gem_get_tiling *get = sim_argument(call);
	const struct sim_model *model = call->device->gpu.model;

	if (model->memory == SIM_DISCRETE || model->version > 120) /* no fence registers */
		return -EOPNOTSUPP;
	if (is_set) {
		buffer->tiling = set->tiling_mode;
		buffer->stride = set->stride;
		set->swizzle_mode = I915_BIT_6_SWIZZLE_NONE;
	} else {
		get->tiling_mode = buffer->tiling;
		get->swizzle_mode = get->phys_swizzle_mode = I915_BIT_6_SWIZZLE_NONE;
	}
	return 0;
}

static int64_t
on_buffer(struct sim_call *call, unsigned int number, struct sim_buffer *buffer)
{
	const struct sim_model *model = call->device->gpu.model;
	const struct drm_i915_gem_wait *waiting = sim_argument(call);

	switch (number) {
	case DRM_I915_GEM_MMAP_GTT:
		return get_mmap_offset(call, buffer, sim_argument(call));
	case DRM_I915_GEM_MMAP:
		return map_legacy(call, buffer, sim_argument(call));
	case DRM_I915_GEM_BUSY:
		((struct drm_i915_gem_busy *)sim_argument(call))->busy =
			sim_buffer_is_busy(buffer) ? 1u << 16 : 0;
		return 0;
	case DRM_I915_GEM_WAIT:
		return waiting->flags ? -EINVAL : wait(call, buffer, waiting->timeout_ns);
	case DRM_I915_GEM_SET_DOMAIN:
		return model->memory == SIM_DISCRETE ? -ENODEV : wait(call, buffer, -1);
	case DRM_I915_GEM_SET_CACHING:
		return model->memory == SIM_DISCRETE ? -ENODEV
		       : model->version >= 127	     ? -EOPNOTSUPP
						     : 0;
	case DRM_I915_GEM_PREAD:
	case DRM_I915_GEM_PWRITE:
		return transfer(call, buffer, sim_argument(call), number == DRM_I915_GEM_PWRITE);
	case DRM_I915_GEM_SET_TILING:
	case DRM_I915_GEM_GET_TILING:
		return tile(call, buffer, number == DRM_I915_GEM_SET_TILING);
	case DRM_I915_GEM_MADVISE:
		((struct drm_i915_gem_madvise *)sim_argument(call))->retained = 1;
		return 0;
	default:
		return 0;
	}
}

int64_t
sim_i915_buffer_ioctl(struct sim_call *call, unsigned int number)
{
	struct drm_i915_gem_get_aperture *aperture = sim_argument(call);
	/* Every argument here that names a buffer does so first. */
	struct sim_buffer *buffer =
		sim_handles_find(&sim_client_of(call)->buffers, *(uint32_t *)sim_argument(call));

	switch (number) {
	case DRM_I915_GEM_CREATE:
	case DRM_I915_GEM_CREATE_EXT:
		return create(call, sim_argument(call));
	case DRM_I915_GEM_GET_APERTURE:
		aperture->aper_size = aperture->aper_available_size =
			UINT64_C(1) << (call->device->gpu.model->version == 75 ? 31 : 32);
		return 0;
	case DRM_I915_GEM_THROTTLE:
		return 0;
	case DRM_I915_GEM_USERPTR:
		return borrow(call, sim_argument(call));
	case DRM_I915_GEM_MMAP_GTT:
	case DRM_I915_GEM_MMAP:
	case DRM_I915_GEM_BUSY:
	case DRM_I915_GEM_WAIT:
	case DRM_I915_GEM_SET_DOMAIN:
	case DRM_I915_GEM_SET_CACHING:
	case DRM_I915_GEM_PREAD:
	case DRM_I915_GEM_PWRITE:
	case DRM_I915_GEM_SET_TILING:
	case DRM_I915_GEM_GET_TILING:
	case DRM_I915_GEM_MADVISE:
	case DRM_I915_GEM_SW_FINISH:
		return buffer ? on_buffer(call, number, buffer) : -ENOENT;
	default:
		return -ENOTTY;
	}
}
