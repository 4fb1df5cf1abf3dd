/* i915: the driver's entry, and its parameters (i915_getparam.c, i915_ioctl.c). */
#include "sim/kernel/i915.h"

#include "sim/kernel/trace.h"

#define PARAM_OA_TIMESTAMP_FREQUENCY 57
#define RENDER_TIMESTAMP 0x2358

/* ppgtt_size in i915_pci.c. gen8_init_rsvd() keeps the top page for a workaround, up to 12.71. */
uint64_t
sim_i915_address_space_bytes(const struct sim_model *model)
{
	static const struct {
		const char *name;
		unsigned int bits;
	} narrow[] = { { "hsw", 31 }, { "chv", 32 }, { "ehl", 36 }, { "dg1", 47 } };
	const uint64_t whole = UINT64_C(1) << 48;

	for (size_t i = 0; i < ARRAY_SIZE(narrow); i++) {
		if (strcmp(model->name, narrow[i].name) == 0)
			return UINT64_C(1) << narrow[i].bits;
	}
	if (model->version < 125 || strcmp(model->name, "arlgt2") == 0)
		return whole;
	return whole - (model->memory == SIM_DISCRETE ? 65536 : SIM_PAGE_BYTES);
}

bool
sim_i915_is_after_tiger_lake(const struct sim_model *model)
{
	return model->version >= 120 && strncmp(model->name, "tgl", 3) != 0;
}

/* Returns the value, or a negative errno. */
static int64_t
param_value(const struct sim_gpu *gpu, int param)
{
	const struct sim_model *model = gpu->model;
	const struct drm_i915_gem_context_param_sseu sseu = sim_i915_describe_sseu(gpu);

	if (gpu->sim->has_old_kernel && param > I915_PARAM_MMAP_GTT_VERSION)
		return -EINVAL;
	switch (param) {
	case I915_PARAM_CHIPSET_ID:
		return model->pci_id;
	case I915_PARAM_REVISION:
		return model->revision;
	case I915_PARAM_HAS_LLC:
		return model->memory == SIM_LLC;
	case I915_PARAM_HAS_ALIASING_PPGTT:
		return model->version == 75 ? 1 : 2;
	case I915_PARAM_CMD_PARSER_VERSION:
		return gpu->sim->has_old_kernel			      ? 7
		       : model->version == 75 || model->version == 90 ? 10
								      : 0;
	case I915_PARAM_SUBSLICE_TOTAL:
		return __builtin_popcountll(gpu->subslice_mask);
	case I915_PARAM_EU_TOTAL:
		return sim_gpu_count_eus(gpu);
	case I915_PARAM_SLICE_MASK:
		return model->version >= 125 ? -EINVAL : (int64_t)sseu.slice_mask;
	case I915_PARAM_SUBSLICE_MASK:
		return model->version >= 125 ? -EINVAL : (int64_t)sseu.subslice_mask;
	case I915_PARAM_CS_TIMESTAMP_FREQUENCY:
		return model->timestamp_hz;
	case PARAM_OA_TIMESTAMP_FREQUENCY:
		return (int64_t)model->timestamp_hz * sim_gpu_oa_tick_ratio(gpu);
	case I915_PARAM_PERF_REVISION:
		return 7;
	case I915_PARAM_MMAP_GTT_VERSION:
		return gpu->sim->has_old_kernel ? 1 : 4;
	case I915_PARAM_NUM_FENCES_AVAIL:
		return 32;
	case I915_PARAM_HAS_SECURE_BATCHES:
	case I915_PARAM_HAS_RESOURCE_STREAMER:
	case I915_PARAM_HAS_POOLED_EU:
	case I915_PARAM_MIN_EU_IN_POOL:
	case I915_PARAM_HAS_BSD2:
	case I915_PARAM_HUC_STATUS:
		return 0;
	default:
		/* The others in the header announce features that 6.12 always has. */
		return param >= I915_PARAM_HAS_GEM && param <= I915_PARAM_HAS_USERPTR_PROBE
			       ? 1
			       : -EINVAL;
	}
}

/* struct drm_i915_getparam has an int and a pointer. */
static int64_t
get_param(struct sim_call *call)
{
	uint64_t address = 0;
	int param;

	memcpy(&param, call->reply.argument, sizeof(param));
	memcpy(&address, call->reply.argument + call->request.pointer_bytes,
	       call->request.pointer_bytes);

	int64_t value = param_value(&call->device->gpu, param);
	return value < 0 ? value : sim_copy_out(call, address, &(int){ (int)value }, sizeof(int));
}

static int64_t
read_register(const struct sim_gpu *gpu, struct drm_i915_reg_read *read)
{
	if ((read->offset & ~(uint64_t)I915_REG_READ_8B_WA) != RENDER_TIMESTAMP)
		return -EINVAL;
	read->val = sim_gpu_read_timestamp(gpu);
	return 0;
}

static int64_t
i915_ioctl(struct sim_call *call)
{
	unsigned int number = _IOC_NR(call->request.number) - DRM_COMMAND_BASE;

	if (call->sim->has_old_kernel && number >= DRM_I915_PERF_OPEN)
		return -EINVAL;
	switch (number) {
	case DRM_I915_GETPARAM:
		return get_param(call);
	case DRM_I915_QUERY:
		return sim_i915_query(call);
	case DRM_I915_REG_READ:
		return read_register(&call->device->gpu, sim_argument(call));
	case DRM_I915_GEM_EXECBUFFER2:
		return sim_i915_execute(call);
	default:
		break;
	}

	int64_t ret = sim_i915_buffer_ioctl(call, number);
	if (ret == -ENOTTY)
		ret = sim_i915_context_ioctl(call, number);
	if (ret == -ENOTTY)
		ret = sim_i915_perf_ioctl(call, number);
	return ret == -ENOTTY ? -EINVAL : ret;
}

static bool
supports(const struct sim_model *model)
{
	return model->version < 200;
}

static void
populate(struct sim_device *device)
{
	const struct sim *sim = device->gpu.sim;
	const struct sim_model *model = device->gpu.model;
	char debugfs[48];

	sim_tree_write(sim, "proc/sys/dev/i915", "oa_max_sample_rate", "100000\n");
	sim_tree_write(sim, device->card_folder, "gt_RP0_freq_mhz", "%u\n", model->max_mhz);
	sim_tree_write(sim, device->card_folder, "gt_boost_freq_mhz", "%u\n", model->max_mhz);
	sim_tree_write(sim, device->card_folder, "gt_RP1_freq_mhz", "%u\n", model->min_mhz);
	sim_tree_write(sim, device->card_folder, "gt_RPn_freq_mhz", "%u\n", model->min_mhz);
	snprintf(debugfs, sizeof(debugfs), "sys/kernel/debug/dri/%u", device->gpu.index);
	sim_tree_write(sim, debugfs, "i915_gem_drop_caches", "%s", "");
}

/* Haswell's ring keeps no time for a context. */
static void
show_usage(const struct sim_file *file, FILE *out)
{
	const struct sim_model *model = file->device->gpu.model;

	sim_drm_show_memory(file, model->memory == SIM_DISCRETE ? "local0" : "system0", out);
	for (int class = 0; model->version >= 80 && sim_model_has_engine(model, class); class ++)
		fprintf(out, "drm-engine-%s:\t%" PRIu64 " ns\n", sim_engine_name(class),
			sim_drm_get_busy_ns(file, class));
}

const struct sim_driver sim_i915_driver = {
	.name = "i915",
	.version_major = 1,
	.version_minor = 6,
	.paranoid_file = "proc/sys/dev/i915/perf_stream_paranoid",
	.frequency_files = { "gt_min_freq_mhz", "gt_max_freq_mhz", "gt_cur_freq_mhz",
			     "gt_act_freq_mhz" },
	.forcewake_file = "i915_forcewake_user",
	.supports = supports,
	.populate = populate,
	.open = sim_i915_open,
	.release = sim_i915_release,
	.ioctl = i915_ioctl,
	.show_usage = show_usage,
	.trace_job = sim_i915_trace_job,
};
