/* Reads i915's contexts and submissions. */
#include <i915_drm.h>
#include <unistd.h>

#include "layer/drm/contexts.h"

/* A submission does not give its buffers' sizes. One that starts this near is taken to overlap. */
#define ASSUMED_BUFFER_BYTES (UINT64_C(1) << 30)

/* Until the thread destroys one, as it does when it replaces a context that hung. */
static _Thread_local struct {
	int fd;
	uint32_t id;
} last_made;

static struct layer_engine
engine_of(struct i915_engine_class_instance engine)
{
	if (engine.engine_class >= PQ_ENGINE_UNKNOWN)
		return (struct layer_engine){ PQ_ENGINE_UNKNOWN, 0, PQ_BATCH_PARALLEL };
	return (struct layer_engine){ engine.engine_class, engine.engine_instance, 0 };
}

static void
read_engine_map(struct layer_object *context, const struct drm_i915_gem_context_param *param)
{
	const struct i915_context_param_engines *map = PQ_POINTER(param->value);
	const struct i915_engine_class_instance *engines = (const void *)(map + 1);

	context->engine_count = 0;
	if (param->size <= sizeof(*map))
		return;
	context->engine_count =
		MIN((param->size - sizeof(*map)) / sizeof(*engines), LAYER_MAX_ENGINES);
	for (size_t i = 0; i < context->engine_count; i++)
		context->engines[i] = engine_of(engines[i]);
	/* A slot that an extension fills is left invalid in the map, and so counts as parallel. */
	for (const struct i915_user_extension *extension = PQ_POINTER(map->extensions); extension;
	     extension = PQ_POINTER(extension->next_extension)) {
		const struct i915_context_engines_load_balance *balance = (const void *)extension;

		if (extension->name == I915_CONTEXT_ENGINES_EXT_BOND)
			context->obstacle = PQ_BATCH_PARALLEL;
		else if (extension->name == I915_CONTEXT_ENGINES_EXT_LOAD_BALANCE &&
			 balance->num_siblings && balance->engine_index < context->engine_count)
			context->engines[balance->engine_index] = engine_of(
				*(const struct i915_engine_class_instance *)(balance + 1));
	}
}

static void
apply(struct layer_object *context, const struct drm_i915_gem_context_param *param)
{
	if (param->param == I915_CONTEXT_PARAM_ENGINES)
		read_engine_map(context, param);
	else if (param->param == I915_CONTEXT_PARAM_PROTECTED_CONTENT && param->value)
		context->obstacle = PQ_BATCH_PROTECTED;
}

/* False if the descriptor is not i915's. */
static bool
describe_new(int fd, uint32_t id, struct layer_object *context)
{
	/* Asking about any but the default context would end the time in which it can be set up. */
	struct drm_i915_gem_context_param size = { .param = I915_CONTEXT_PARAM_GTT_SIZE };

	if (!layer_is_driven_by(fd, "i915"))
		return false;
	if (TEMP_FAILURE_RETRY(layer_next_ioctl(fd, DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, &size)))
		size.value = UINT64_C(1) << 32;
	*context = (struct layer_object){ .fd = fd,
					  .kind = LAYER_I915_CONTEXT,
					  .id = id,
					  .address_base = layer_choose_address_base(size.value) };
	return true;
}

static void
observe_creation(int fd, unsigned long request,
		 const struct drm_i915_gem_context_create_ext *create)
{
	bool has_extensions = request == DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT &&
			      (create->flags & I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS);
	struct layer_object context;

	if (!describe_new(fd, create->ctx_id, &context))
		return;
	context.previous_id = last_made.fd == fd ? last_made.id : 0;
	last_made.fd = fd;
	last_made.id = context.id;
	for (const struct drm_i915_gem_context_create_ext_setparam *extension =
		     has_extensions ? PQ_POINTER(create->extensions) : NULL;
	     extension; extension = PQ_POINTER(extension->base.next_extension)) {
		if (extension->base.name == I915_CONTEXT_CREATE_EXT_SETPARAM)
			apply(&context, &extension->param);
	}
	layer_object_store(&context);
}

static void
observe(int fd, unsigned long request, const void *argument)
{
	const struct drm_i915_gem_context_param *param = argument;

	if (request == DRM_IOCTL_I915_GEM_CONTEXT_CREATE ||
	    request == DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT) {
		observe_creation(fd, request, argument);
	} else if (request == DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM) {
		struct layer_object context = { fd, LAYER_I915_CONTEXT, param->ctx_id };

		if (!layer_object_load(&context) && (context.id || !describe_new(fd, 0, &context)))
			return;
		apply(&context, param);
		layer_object_store(&context);
	} else if (request == DRM_IOCTL_I915_REG_READ) {
		layer_ticks_read = ((const struct drm_i915_reg_read *)argument)->val;
	}
}

static struct layer_engine
select_engine(const struct layer_object *context, uint64_t flags)
{
	static const uint8_t rings[] = {
		[I915_EXEC_DEFAULT] = PQ_ENGINE_RENDER,	     [I915_EXEC_RENDER] = PQ_ENGINE_RENDER,
		[I915_EXEC_BSD] = PQ_ENGINE_VIDEO,	     [I915_EXEC_BLT] = PQ_ENGINE_COPY,
		[I915_EXEC_VEBOX] = PQ_ENGINE_VIDEO_ENHANCE,
	};
	uint32_t ring = flags & I915_EXEC_RING_MASK;

	if (ring < context->engine_count) {
		struct layer_engine engine = context->engines[ring];

		for (uint32_t earlier = 0; earlier < ring; earlier++)
			engine.is_later_slot |= context->engines[earlier].class == engine.class;
		return engine;
	}
	if (context->engine_count || ring >= ARRAY_SIZE(rings))
		return (struct layer_engine){ PQ_ENGINE_UNKNOWN, 0, PQ_BATCH_UNKNOWN_ADDRESSES };
	return (struct layer_engine){ rings[ring],
				      (flags & I915_EXEC_BSD_MASK) == I915_EXEC_BSD_RING2, 0 };
}

static bool
uses_our_range(const struct layer_object *context, const struct drm_i915_gem_execbuffer2 *execute)
{
	const struct drm_i915_gem_exec_object2 *objects = PQ_POINTER(execute->buffers_ptr);

	for (uint32_t i = 0; i < execute->buffer_count; i++) {
		if ((objects[i].flags & EXEC_OBJECT_PINNED) &&
		    layer_range_overlaps(context->address_base, objects[i].offset,
					 ASSUMED_BUFFER_BYTES))
			return true;
	}
	return false;
}

static bool
get_submission(int fd, unsigned long request, const void *argument,
	       struct layer_submission *submission)
{
	const struct drm_i915_gem_execbuffer2 *execute = argument;

	if ((request != DRM_IOCTL_I915_GEM_EXECBUFFER2 &&
	     request != DRM_IOCTL_I915_GEM_EXECBUFFER2_WR) ||
	    !execute->buffer_count || !execute->buffers_ptr)
		return false;

	struct layer_object context = { fd, LAYER_I915_CONTEXT, (uint32_t)execute->rsvd1 };
	if (!layer_object_load(&context)) {
		if (!describe_new(fd, context.id, &context))
			return false;
		/* It was made out of our sight, so its engines could be any. */
		context.engine_count = context.id ? 1 : 0;
		context.engines[0] =
			(struct layer_engine){ PQ_ENGINE_UNKNOWN, 0, PQ_BATCH_UNKNOWN_ADDRESSES };
		layer_object_store(&context);
	}

	/* Do as the driver does: where the kernel places its buffers, no address is safe to pin. */
	const struct drm_i915_gem_exec_object2 *objects = PQ_POINTER(execute->buffers_ptr);
	bool relocates = !(objects[0].flags & EXEC_OBJECT_PINNED);
	*submission = (struct layer_submission){
		.target = { .context = context.id,
			    .engine = execute->flags & (I915_EXEC_RING_MASK | I915_EXEC_BSD_MASK),
			    .relocates = relocates,
			    .address_base = relocates ? 0 : context.address_base },
		.engine = select_engine(&context, execute->flags),
		.previous_context = context.previous_id,
		.waits = execute,
		.wait_count = 1,
	};
	if (context.obstacle)
		submission->engine.obstacle = context.obstacle;
	else if (execute->flags & I915_EXEC_FENCE_SUBMIT)
		submission->engine.obstacle = PQ_BATCH_PARALLEL;
	else if (!relocates && uses_our_range(&context, execute))
		submission->engine.obstacle = PQ_BATCH_UNKNOWN_ADDRESSES;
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

static void
forget(int fd, unsigned long request, const void *argument)
{
	uint32_t context;

	if (!get_destroyed(request, argument, &context))
		return;
	last_made.id = 0;
	layer_object_remove(fd, LAYER_I915_CONTEXT, context);
}

const struct layer_kernel layer_i915 = { get_submission, get_destroyed, forget, observe, NULL };
