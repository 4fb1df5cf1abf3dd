/* Reads i915's submissions. */
#include <i915_drm.h>

#include "layer/drm/hook.h"

/* iris and i965 both leave the top 4 GiB of the address space alone. In canonical form. */
#define ADDRESS_BASE UINT64_C(0xffffffff80000000)

static bool
get_target(int fd, unsigned long request, const void *argument, struct pq_kernel_target *target)
{
	const struct drm_i915_gem_execbuffer2 *execute = argument;

	if (request != DRM_IOCTL_I915_GEM_EXECBUFFER2 &&
	    request != DRM_IOCTL_I915_GEM_EXECBUFFER2_WR)
		return false;

	/* Do as the driver does: where the kernel places its buffers, no address is safe to pin. */
	const struct drm_i915_gem_exec_object2 *objects =
		(const void *)(uintptr_t)execute->buffers_ptr;
	bool relocates = !(objects[0].flags & EXEC_OBJECT_PINNED);
	*target = (struct pq_kernel_target){
		.context = (uint32_t)execute->rsvd1,
		.engine = execute->flags & I915_EXEC_RING_MASK,
		.relocates = relocates,
		.address_base = relocates ? 0 : ADDRESS_BASE,
	};
	return true;
}

static bool
get_destroyed(unsigned long request, const void *argument, uint32_t *context)
{
	if (request != DRM_IOCTL_I915_GEM_CONTEXT_DESTROY)
		return false;
	*context = ((const struct drm_i915_gem_context_destroy *)argument)->ctx_id;
	return true;
}

const struct layer_kernel layer_i915 = { "i915", get_target, get_destroyed };
