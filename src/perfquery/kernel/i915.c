/* i915: the operations table, and what the kernel tells about the GPU. */
#include "perfquery/kernel/i915.h"

#define HASWELL_TIMESTAMP_HZ 12500000
#define RENDER_TIMESTAMP 0x2358

/* i915_cmd_parser_get_version(): 6 lets a batch read TIMESTAMP, and 9 takes OACONTROL away. */
#define PARSER_WITH_TIMESTAMP 6
#define PARSER_WITHOUT_OACONTROL 9

int
pq_i915_get_param(const struct pq_device *device, int param, int *value)
{
	struct drm_i915_getparam get = { .param = param, .value = value };

	return pq_ioctl(device->fd, DRM_IOCTL_I915_GETPARAM, &get);
}

/* Returns the length of *data, which the caller frees, or a negative errno. */
static int
query(const struct pq_device *device, uint64_t id, void **data)
{
	struct drm_i915_query_item item = { .query_id = id };
	struct drm_i915_query request = { .num_items = 1, .items_ptr = (uintptr_t)&item };

	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_QUERY, &request);
	if (ret || item.length <= 0)
		return ret ? ret : item.length ? item.length : -ENODATA;

	void *answer = calloc(1, item.length);
	if (!answer)
		return -ENOMEM;
	item.data_ptr = (uintptr_t)answer;
	ret = pq_ioctl(device->fd, DRM_IOCTL_I915_QUERY, &request);
	if (ret || item.length <= 0) {
		free(answer);
		return ret ? ret : -ENODATA;
	}
	*data = answer;
	return item.length;
}

/* The PCI id tells GT1, GT2 or GT3, which have 1, 2 or 4 subslices with nothing fused. */
static void
add_haswell_topology(struct oa_gpu *gpu)
{
	for (uint32_t i = 0; i < 1u << (gpu->pci_id >> 4 & 3); i++)
		oa_gpu_add_subslice(gpu, i / 2, i % 2, 10);
}

static int
read_topology(struct pq_device *device)
{
	void *info = NULL;
	int length = query(device, DRM_I915_QUERY_TOPOLOGY_INFO, &info);

	if (info && length > 0)
		oa_gpu_add_topology(&device->gpu, info, length);
	free(info);
	/* The query came with Linux 4.17. */
	if (length == -EINVAL && device->gpu.platform.generation->scope == OA_SCOPE_GATED) {
		add_haswell_topology(&device->gpu);
		return 0;
	}
	return MIN(length, 0);
}

/* Kernels before 5.3 cannot tell, and drive no GPU whose equations ask. */
static int
count_engines(struct pq_device *device)
{
	void *data = NULL;
	int length = query(device, DRM_I915_QUERY_ENGINE_INFO, &data);
	const struct drm_i915_query_engine_info *info = data;

	for (uint32_t i = 0; info && i < info->num_engines; i++) {
		uint16_t class = info->engines[i].engine.engine_class;

		device->gpu.compute_engine_count += class == I915_ENGINE_CLASS_COMPUTE;
		device->gpu.copy_engine_count += class == I915_ENGINE_CLASS_COPY;
	}
	free(data);
	return length >= 0 || length == -EINVAL ? 0 : length;
}

/* A kernel that lacks the parameter says EINVAL, and *value stays. */
static int
get_optional_param(const struct pq_device *device, int param, int *value)
{
	int ret = pq_i915_get_param(device, param, value);

	return ret == -EINVAL ? 0 : ret;
}

static int
probe(struct pq_device *device)
{
	bool is_haswell = device->gpu.platform.generation->scope == OA_SCOPE_GATED;
	int command_hz = is_haswell ? HASWELL_TIMESTAMP_HZ : 0;

	int ret = get_optional_param(device, I915_PARAM_CS_TIMESTAMP_FREQUENCY, &command_hz);
	int oa_hz = command_hz, parser = 0;
	if (!ret && is_haswell)
		ret = get_optional_param(device, I915_PARAM_CMD_PARSER_VERSION, &parser);
	if (!ret)
		ret = get_optional_param(device, PQ_I915_PARAM_OA_TIMESTAMP_FREQUENCY, &oa_hz);
	if (!ret)
		ret = read_topology(device);
	if (!ret)
		ret = count_engines(device);
	device->command_timestamp_hz = command_hz;
	device->gpu.timestamp_hz = oa_hz;
	device->batches_control_oa =
		parser >= PARSER_WITH_TIMESTAMP && parser < PARSER_WITHOUT_OACONTROL;
	return ret;
}

static int
read_clock(struct pq_device *device, struct pq_kernel_clock *clock)
{
	struct drm_i915_reg_read read = { .offset = RENDER_TIMESTAMP | I915_REG_READ_8B_WA };
	uint64_t before_ns = monotonic_ns();

	int ret = pq_ioctl(device->fd, DRM_IOCTL_I915_REG_READ, &read);
	uint64_t half_ns = (monotonic_ns() - before_ns) / 2;
	if (!ret)
		*clock = (struct pq_kernel_clock){ read.val, 36, before_ns + half_ns, half_ns };
	return ret;
}

const struct pq_kernel_ops pq_i915_ops = {
	.name = "i915",
	.paranoid_sysctl = "dev.i915.perf_stream_paranoid",
	.paranoid_path = "/proc/sys/dev/i915/perf_stream_paranoid",
	.min_frequency_file = "gt_min_freq_mhz",
	.max_frequency_file = "gt_max_freq_mhz",
	.forcewake_file = "i915_forcewake_user",
	.filters_reports = true,
	.stream_link = "anon_inode:[i915_perf]",
	.probe = probe,
	.read_clock = read_clock,
	.add_config = pq_i915_add_config,
	.remove_config = pq_i915_remove_config,
	.open_stream = pq_i915_open_stream,
	.read_stream = pq_i915_read_stream,
	.create_target = pq_i915_create_target,
	.destroy_target = pq_i915_destroy_target,
	.count_hangs = pq_i915_count_hangs,
	.create_buffer = pq_i915_create_buffer,
	.destroy_buffer = pq_i915_destroy_buffer,
	.submit = pq_i915_submit,
	.wait = pq_i915_wait,
};
