/* DRM_I915_QUERY (i915_query.c). */
#include "sim/kernel/i915.h"

#define ANSWER_BYTES 4096
#define MAX_ITEMS 64
#define QUERY_GUC_SUBMISSION_VERSION 7

static int
describe_topology(const struct sim_gpu *gpu, struct drm_i915_query_topology_info *info)
{
	const struct sim_model *model = gpu->model;

	info->max_slices = model->slices;
	info->max_subslices = model->subslices_per_slice;
	info->max_eus_per_subslice = model->eus_per_subslice;
	info->subslice_offset = 1;
	info->subslice_stride = (info->max_subslices + 7) / 8;
	info->eu_offset = info->subslice_offset + info->max_slices * info->subslice_stride;
	info->eu_stride = (info->max_eus_per_subslice + 7) / 8;

	unsigned int total = info->max_slices * info->max_subslices;
	for (unsigned int i = 0; i < total; i++) {
		unsigned int slice = i / info->max_subslices, subslice = i % info->max_subslices;
		uint32_t eus = (1u << model->eus_per_subslice) - 1;

		if (!(gpu->subslice_mask >> i & 1))
			continue;
		info->data[0] |= 1u << slice;
		info->data[info->subslice_offset + slice * info->subslice_stride + subslice / 8] |=
			1u << subslice % 8;
		memcpy(&info->data[info->eu_offset + i * info->eu_stride], &eus, info->eu_stride);
	}
	return (int)(sizeof(*info) + info->eu_offset + total * info->eu_stride);
}

static int
describe_engines(const struct sim_model *model, struct drm_i915_query_engine_info *info)
{
	for (int class = 0; sim_model_has_engine(model, class); class ++)
		info->engines[info->num_engines++].engine.engine_class = class;
	return (int)(sizeof(*info) + info->num_engines * sizeof(info->engines[0]));
}

static int
describe_memory(const struct sim_model *model, struct drm_i915_query_memory_regions *info)
{
	info->num_regions = model->memory == SIM_DISCRETE ? 2 : 1;
	for (uint32_t i = 0; i < info->num_regions; i++) {
		struct drm_i915_memory_region_info *region = &info->regions[i];

		region->region.memory_class = i;
		region->probed_size = region->unallocated_size = UINT64_C(8) << 30;
		region->probed_cpu_visible_size = region->unallocated_cpu_visible_size =
			region->probed_size;
	}
	return (int)(sizeof(*info) + info->num_regions * sizeof(info->regions[0]));
}

/* Only the list. Mesa asks for its size to learn whether configurations can be queried. */
static int
describe_configs(const struct sim_device *device, const struct drm_i915_query_item *item,
		 struct drm_i915_query_perf_config *info)
{
	size_t room = (ANSWER_BYTES - sizeof(*info)) / sizeof(uint64_t);

	if (item->flags != DRM_I915_QUERY_PERF_CONFIG_LIST)
		return -EINVAL;
	info->n_configs = MIN(device->configs.count, room);
	for (size_t i = 0; i < info->n_configs; i++)
		memcpy(info->data + i * sizeof(uint64_t), &device->configs.items[i].id,
		       sizeof(uint64_t));
	return (int)(sizeof(*info) + info->n_configs * sizeof(uint64_t));
}

/* Branch, major, minor and patch of firmware 70.29. Mesa takes a compute engine from 1.1.3 on. */
static int
describe_guc(const struct sim_gpu *gpu, void *answer)
{
	static const uint32_t version[] = { 0, 1, 13, 4 };

	memcpy(answer, version, sizeof(version));
	return gpu->has_guc ? (int)sizeof(version) : -ENODEV;
}

/* The list of engines starts with a count and reserved fields, which the caller must clear. */
static bool
has_dirty_header(const struct sim_call *call, const struct drm_i915_query_item *item)
{
	struct drm_i915_query_engine_info header;

	return item->query_id == DRM_I915_QUERY_ENGINE_INFO &&
	       sim_copy_in(call, &header, item->data_ptr, sizeof(header)) == 0 &&
	       (header.num_engines || header.rsvd[0] || header.rsvd[1] || header.rsvd[2]);
}

/* Returns the answer's length, or a negative errno. */
static int
describe(const struct sim_device *device, const struct drm_i915_query_item *item, void *answer)
{
	switch (item->query_id) {
	case DRM_I915_QUERY_GEOMETRY_SUBSLICES:
		return device->gpu.model->version < 125 ? -ENODEV
							: describe_topology(&device->gpu, answer);
	case DRM_I915_QUERY_TOPOLOGY_INFO:
		return item->flags ? -EINVAL : describe_topology(&device->gpu, answer);
	case DRM_I915_QUERY_ENGINE_INFO:
		return describe_engines(device->gpu.model, answer);
	case DRM_I915_QUERY_MEMORY_REGIONS:
		return describe_memory(device->gpu.model, answer);
	case DRM_I915_QUERY_PERF_CONFIG:
		return describe_configs(device, item, answer);
	case QUERY_GUC_SUBMISSION_VERSION:
		return describe_guc(&device->gpu, answer);
	case DRM_I915_QUERY_HWCONFIG_BLOB:
		return -ENODEV;
	default:
		return -EINVAL;
	}
}

int64_t
sim_i915_query(struct sim_call *call)
{
	const struct drm_i915_query *query = sim_argument(call);
	struct drm_i915_query_item items[MAX_ITEMS];
	size_t size = query->num_items * sizeof(items[0]);

	if (query->flags || query->num_items > MAX_ITEMS)
		return -EINVAL;
	if (sim_copy_in(call, items, query->items_ptr, size))
		return -EFAULT;
	for (uint32_t i = 0; i < query->num_items; i++) {
		void *answer = sim_alloc(ANSWER_BYTES);
		int length = describe(call->device, &items[i], answer);

		if (length > 0 && items[i].length &&
		    (items[i].length < length || has_dirty_header(call, &items[i])))
			length = -EINVAL;
		if (length > 0 && items[i].length &&
		    sim_copy_out(call, items[i].data_ptr, answer, length))
			length = -EFAULT;
		items[i].length = length;
		free(answer);
	}
	return sim_copy_out(call, query->items_ptr, items, size);
}
