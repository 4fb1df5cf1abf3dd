/* GEM contexts (gem/i915_gem_context.c). */
#include "sim/kernel/i915.h"

/* Without an engine map, the slots are the rings that execbuffer names, less 1. */
static struct sim_i915_context *
create_context(void)
{
	struct sim_i915_context *context = sim_alloc(sizeof(*context));

	*context = (struct sim_i915_context){
		.slot_count = 4,
		.classes = { SIM_RENDER, SIM_VIDEO, SIM_COPY, SIM_VIDEO_ENHANCE },
		.params = { [I915_CONTEXT_PARAM_BANNABLE] = 1,
			    [I915_CONTEXT_PARAM_RECOVERABLE] = 1,
			    [I915_CONTEXT_PARAM_PERSISTENCE] = 1 },
	};
	return context;
}

static void
destroy_context(struct sim_i915_context *context)
{
	for (size_t i = 0; context && i < SIM_I915_ENGINE_SLOTS; i++)
		sim_context_put(context->slots[i]);
	free(context);
}

void
sim_i915_open(struct sim_file *file)
{
	struct sim_i915_client *client = sim_alloc(sizeof(*client));
	struct sim_i915_context *context = create_context();

	context->is_final = true;
	sim_handles_add(&client->contexts, context);
	((struct sim_client *)file->data)->driver_data = client;
}

void
sim_i915_release(struct sim_file *file)
{
	struct sim_i915_client *client = ((struct sim_client *)file->data)->driver_data;

	array_for_each(context, &client->contexts)
		destroy_context(*context);
	free(client->contexts.items);
	free(client);
}

static struct sim_i915_context *
peek_context(const struct sim_call *call, uint32_t id)
{
	return sim_handles_find(&sim_i915_client_of(call)->contexts, (uint64_t)id + 1);
}

struct sim_i915_context *
sim_i915_find_context(const struct sim_call *call, uint32_t id)
{
	struct sim_i915_context *context = peek_context(call, id);

	if (context)
		context->is_final = true;
	return context;
}

struct sim_context *
sim_i915_get_slot(const struct sim_call *call, struct sim_i915_context *context, size_t slot)
{
	if (slot >= context->slot_count || context->classes[slot] < 0)
		return NULL;
	if (!context->slots[slot])
		context->slots[slot] = sim_drm_create_context(call, context->classes[slot]);
	return context->slots[slot];
}

static int
set_engines(const struct sim_call *call, struct sim_i915_context *context,
	    const struct drm_i915_gem_context_param *param)
{
	struct i915_engine_class_instance engines[SIM_I915_ENGINE_SLOTS];
	size_t size = param->size - sizeof(uint64_t); /* the extensions come first */

	if (context->is_final || context->has_engine_map)
		return -EINVAL;
	if (param->size < sizeof(uint64_t) || size % sizeof(engines[0]) || size > sizeof(engines))
		return -EINVAL;
	if (sim_copy_in(call, engines, param->value + sizeof(uint64_t), size))
		return -EFAULT;
	for (size_t i = 0; i < size / sizeof(engines[0]); i++) {
		int class = (int16_t)engines[i].engine_class;

		if (class != I915_ENGINE_CLASS_INVALID &&
		    (!sim_model_has_engine(call->device->gpu.model, class) ||
		     engines[i].engine_instance))
			return -ENOENT;
	}
	context->has_engine_map = true;
	context->slot_count = size / sizeof(engines[0]);
	for (size_t i = 0; i < context->slot_count; i++)
		context->classes[i] = (int16_t)engines[i].engine_class;
	return 0;
}

static int
set_param(const struct sim_call *call, struct sim_i915_context *context,
	  const struct drm_i915_gem_context_param *param)
{
	switch (param->param) {
	case I915_CONTEXT_PARAM_ENGINES:
		return set_engines(call, context, param);
	case I915_CONTEXT_PARAM_PROTECTED_CONTENT:
		return context->is_final ? -EINVAL : param->value ? -ENODEV : 0;
	case I915_CONTEXT_PARAM_VM:
		if (context->is_final || param->size)
			return -EINVAL;
		return call->device->gpu.model->version == 75 ? -ENODEV : 0;
	case I915_CONTEXT_PARAM_NO_ERROR_CAPTURE:
	case I915_CONTEXT_PARAM_BANNABLE:
	case I915_CONTEXT_PARAM_PRIORITY:
	case I915_CONTEXT_PARAM_RECOVERABLE:
	case I915_CONTEXT_PARAM_PERSISTENCE:
		if (param->size)
			return -EINVAL;
		context->params[param->param] = param->value;
		return 0;
	default:
		return -EINVAL;
	}
}

struct drm_i915_gem_context_param_sseu
sim_i915_describe_sseu(const struct sim_gpu *gpu)
{
	const struct sim_model *model = gpu->model;
	uint64_t slice = UINT64_MAX >> (64 - model->subslices_per_slice);
	struct drm_i915_gem_context_param_sseu sseu = {
		.subslice_mask = gpu->subslice_mask & slice,
		.min_eus_per_subslice = model->eus_per_subslice,
		.max_eus_per_subslice = model->eus_per_subslice,
	};

	for (int s = 0; s < model->slices; s++) {
		if (gpu->subslice_mask >> s * model->subslices_per_slice & slice)
			sseu.slice_mask |= 1u << s;
	}
	return sseu;
}

static int
get_sseu(const struct sim_call *call, const struct sim_i915_context *context,
	 struct drm_i915_gem_context_param *param)
{
	struct drm_i915_gem_context_param_sseu asked,
		sseu = sim_i915_describe_sseu(&call->device->gpu);
	uint32_t room = param->size;

	param->size = sizeof(sseu);
	if (room < sizeof(sseu))
		return room ? -EINVAL : 0;
	if (sim_copy_in(call, &asked, param->value, sizeof(asked)))
		return -EFAULT;
	/* A context with an engine map names its engines by their place in it, and only so. */
	if (asked.rsvd ||
	    asked.flags != (context->has_engine_map ? I915_CONTEXT_SSEU_FLAG_ENGINE_INDEX : 0))
		return -EINVAL;
	sseu.engine = asked.engine;
	sseu.flags = asked.flags;
	return sim_copy_out(call, param->value, &sseu, sizeof(sseu));
}

static int
get_param(const struct sim_call *call, const struct sim_i915_context *context,
	  struct drm_i915_gem_context_param *param)
{
	const struct sim_model *model = call->device->gpu.model;

	switch (param->param) {
	case I915_CONTEXT_PARAM_SSEU:
		return get_sseu(call, context, param);
	case I915_CONTEXT_PARAM_GTT_SIZE:
		param->value = sim_i915_address_space_bytes(model);
		break;
	case I915_CONTEXT_PARAM_VM:
		if (model->version == 75)
			return -ENODEV;
		param->value = ++sim_i915_client_of(call)->vm_count;
		break;
	case I915_CONTEXT_PARAM_NO_ERROR_CAPTURE:
	case I915_CONTEXT_PARAM_BANNABLE:
	case I915_CONTEXT_PARAM_PRIORITY:
	case I915_CONTEXT_PARAM_RECOVERABLE:
	case I915_CONTEXT_PARAM_PERSISTENCE:
	case I915_CONTEXT_PARAM_PROTECTED_CONTENT:
		param->value = context->params[param->param];
		break;
	default:
		return -EINVAL;
	}
	param->size = 0;
	return 0;
}

static int64_t
create(struct sim_call *call, struct drm_i915_gem_context_create_ext *request)
{
	struct sim_i915_context *context = create_context();
	uint64_t next =
		request->flags & I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS ? request->extensions : 0;
	int ret = request->flags & I915_CONTEXT_CREATE_FLAGS_UNKNOWN ? -EINVAL : 0;

	for (int count = 0; !ret && next; count++) {
		struct drm_i915_gem_context_create_ext_setparam extension = { 0 };

		ret = count == SIM_I915_MAX_EXTENSIONS
			      ? -E2BIG
			      : sim_copy_in(call, &extension, next, sizeof(extension));
		if (!ret)
			ret = extension.base.name == I915_CONTEXT_CREATE_EXT_SETPARAM
				      ? set_param(call, context, &extension.param)
				      : -EINVAL;
		next = extension.base.next_extension;
	}
	if (ret)
		destroy_context(context);
	else
		request->ctx_id = sim_handles_add(&sim_i915_client_of(call)->contexts, context) - 1;
	return ret;
}

static int64_t
get_reset_stats(const struct sim_i915_context *context, struct drm_i915_reset_stats *stats)
{
	if (stats->flags || stats->pad)
		return -EINVAL;
	stats->reset_count = stats->batch_active = stats->batch_pending = 0;
	for (size_t i = 0; i < SIM_I915_ENGINE_SLOTS; i++)
		stats->batch_active += context->slots[i] ? context->slots[i]->hangs : 0;
	return 0;
}

int64_t
sim_i915_context_ioctl(struct sim_call *call, unsigned int number)
{
	/* Every argument here that names a context does so first. */
	uint32_t id = *(uint32_t *)sim_argument(call);
	struct sim_i915_context *context = peek_context(call, id);

	switch (number) {
	case DRM_I915_GEM_CONTEXT_CREATE:
		return create(call, sim_argument(call));
	case DRM_I915_GEM_CONTEXT_DESTROY:
		if (!context || !id)
			return -ENOENT;
		destroy_context(
			sim_handles_take(&sim_i915_client_of(call)->contexts, (uint64_t)id + 1));
		return 0;
	case DRM_I915_GEM_CONTEXT_GETPARAM:
		return sim_i915_find_context(call, id)
			       ? get_param(call, context, sim_argument(call))
			       : -ENOENT;
	case DRM_I915_GEM_CONTEXT_SETPARAM:
		return context ? set_param(call, context, sim_argument(call)) : -ENOENT;
	case DRM_I915_GET_RESET_STATS:
		return sim_i915_find_context(call, id)
			       ? get_reset_stats(context, sim_argument(call))
			       : -ENOENT;
	case DRM_I915_GEM_VM_CREATE:
		((struct drm_i915_gem_vm_control *)sim_argument(call))->vm_id =
			++sim_i915_client_of(call)->vm_count;
		return call->device->gpu.model->version == 75 ? -ENODEV : 0;
	case DRM_I915_GEM_VM_DESTROY:
		return 0;
	default:
		return -ENOTTY;
	}
}
