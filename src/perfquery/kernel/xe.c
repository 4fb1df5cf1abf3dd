/* xe: the operations table, and what the kernel tells about the GPU. */
#include "perfquery/kernel/xe.h"

/* The render engine is always in the first GT. */
#define MAIN_GT 0

/* Returns the length of *data, which the caller frees, or a negative errno. */
static int
query(const struct pq_device *device, uint32_t id, size_t least_bytes, void **data)
{
	struct pq_xe_device_query request = { .query = id };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_DEVICE_QUERY, &request);
	if (ret)
		return ret < 0 ? ret : -EPROTO;
	if (request.size < least_bytes || request.size > INT32_MAX)
		return -ENODATA;

	void *answer = calloc(1, request.size);
	if (!answer)
		return -ENOMEM;
	request.data = (uintptr_t)answer;
	ret = pq_ioctl(device->fd, PQ_IOCTL_XE_DEVICE_QUERY, &request);
	if (ret < 0) {
		free(answer);
		return ret;
	}
	*data = answer;
	return (int)request.size;
}

struct topology {
	uint8_t subslices[OA_MAX_SLICES * 4];
	uint32_t eus_per_subslice;
};

/* How many groups of @width bits, a divisor of 8, have any set. None for a @width of 0. */
static uint32_t
count_groups(const uint8_t *mask, size_t size_bytes, unsigned int width)
{
	uint32_t count = 0;

	for (size_t bit = 0; width && bit < 8 * size_bytes; bit += width)
		count += (mask[bit / 8] >> bit % 8 & ((1u << width) - 1)) != 0;
	return count;
}

static void
take_mask(struct oa_gpu *gpu, struct topology *topology, uint16_t type, const uint8_t *mask,
	  size_t size_bytes)
{
	uint32_t bits = count_groups(mask, size_bytes, 1);

	if (type == PQ_XE_TOPO_EU_PER_DSS || type == PQ_XE_TOPO_SIMD16_EU_PER_DSS)
		topology->eus_per_subslice = bits;
	if (type == PQ_XE_TOPO_L3_BANK) {
		gpu->l3_bank_count = bits;
		gpu->l3_node_count =
			count_groups(mask, size_bytes, gpu->platform.generation->l3_banks_per_node);
	}
	if (type != PQ_XE_TOPO_DSS_GEOMETRY && type != PQ_XE_TOPO_DSS_COMPUTE)
		return;
	for (size_t i = 0; i < MIN(size_bytes, sizeof(topology->subslices)); i++)
		topology->subslices[i] |= mask[i];
}

/* Kernels keep adding types of mask. Each has its length, so an unknown one is skipped. */
static int
read_topology(struct pq_device *device)
{
	struct pq_xe_query_topology_mask header;
	struct topology topology = { 0 };
	void *data = NULL;

	int length = query(device, PQ_XE_DEVICE_QUERY_GT_TOPOLOGY, sizeof(header), &data);
	if (length < 0)
		return length;
	for (size_t at = 0; at + sizeof(header) <= (size_t)length; at += header.num_bytes) {
		memcpy(&header, (uint8_t *)data + at, sizeof(header));
		at += sizeof(header);
		if (header.num_bytes > length - at)
			break;
		if (header.gt_id == MAIN_GT)
			take_mask(&device->gpu, &topology, header.type, (uint8_t *)data + at,
				  header.num_bytes);
	}
	free(data);
	for (uint32_t i = 0; i < 8 * sizeof(topology.subslices); i++) {
		if (topology.subslices[i / 8] >> i % 8 & 1)
			oa_gpu_add_subslice(&device->gpu, 0, i, topology.eus_per_subslice);
	}
	return 0;
}

static int
count_engines(struct pq_device *device)
{
	void *data = NULL;
	int length = query(device, PQ_XE_DEVICE_QUERY_ENGINES, sizeof(struct pq_xe_query_engines),
			   &data);
	const struct pq_xe_query_engines *list = data;

	for (uint32_t i = 0; list && i < list->num_engines; i++) {
		uint16_t class = list->engines[i].instance.engine_class;

		device->gpu.compute_engine_count += class == PQ_XE_ENGINE_CLASS_COMPUTE;
		device->gpu.copy_engine_count += class == PQ_XE_ENGINE_CLASS_COPY;
	}
	free(data);
	return MIN(length, 0);
}

static int
read_reference_clock(struct pq_device *device)
{
	void *data = NULL;
	int length = query(device, PQ_XE_DEVICE_QUERY_GT_LIST, sizeof(struct pq_xe_query_gt_list),
			   &data);
	const struct pq_xe_query_gt_list *list = data;

	for (uint32_t i = 0; list && i < list->num_gt; i++) {
		if (list->gt_list[i].gt_id == MAIN_GT)
			device->command_timestamp_hz = list->gt_list[i].reference_clock;
	}
	free(data);
	return MIN(length, 0);
}

int
pq_xe_find_oa_unit(const struct pq_device *device, uint32_t type, unsigned int index,
		   struct pq_xe_unit *out)
{
	size_t at = sizeof(struct pq_xe_query_oa_units);
	void *data = NULL;
	int ret = -ENODEV;

	/* Before Linux 6.11 xe knows neither this query nor OA. */
	int length = query(device, PQ_XE_DEVICE_QUERY_OA_UNITS, at, &data);
	if (length < 0)
		return length == -EINVAL ? -ENODEV : length;
	while (ret && at + sizeof(struct pq_xe_oa_unit) <= (size_t)length) {
		const struct pq_xe_oa_unit *unit = (const void *)((char *)data + at);

		/* Only kernels that know Xe2's media units open one that has no engines. */
		if (unit->oa_unit_type == type &&
		    (unit->num_engines || unit->capabilities & PQ_XE_OA_CAPS_OAM) && !index--) {
			*out = (struct pq_xe_unit){ unit->oa_unit_id, unit->oa_timestamp_freq,
						    unit->capabilities };
			ret = 0;
		}
		at += sizeof(*unit) + unit->num_engines * sizeof(unit->eci[0]);
	}
	free(data);
	return ret;
}

static int
probe(struct pq_device *device)
{
	int ret = read_reference_clock(device);
	if (!ret)
		ret = read_topology(device);
	if (!ret)
		ret = count_engines(device);
	if (ret)
		return ret;
	/* With no OA unit, timers and pipeline statistics still work. */
	struct pq_xe_unit unit = { .timestamp_hz = device->command_timestamp_hz };
	ret = pq_xe_find_oa_unit(device, PQ_XE_OA_UNIT_TYPE_OAG, 0, &unit);
	device->gpu.timestamp_hz = unit.timestamp_hz;
	return ret == -ENODEV ? 0 : ret;
}

static int
read_clock(struct pq_device *device, struct pq_kernel_clock *clock)
{
	struct pq_xe_query_engine_cycles cycles = {
		.eci = { PQ_XE_ENGINE_CLASS_RENDER, 0, MAIN_GT }, .clockid = CLOCK_MONOTONIC
	};
	struct pq_xe_device_query request = { .query = PQ_XE_DEVICE_QUERY_ENGINE_CYCLES,
					      .size = sizeof(cycles),
					      .data = (uintptr_t)&cycles };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_DEVICE_QUERY, &request);
	if (ret)
		return ret;
	*clock = (struct pq_kernel_clock){
		.ticks = cycles.engine_cycles,
		.width_bits = cycles.width,
		.cpu_ns = cycles.cpu_timestamp + cycles.cpu_delta / 2,
		.uncertainty_ns = cycles.cpu_delta / 2,
	};
	return 0;
}

const struct pq_kernel_ops pq_xe_ops = {
	.name = "xe",
	.paranoid_sysctl = "dev.xe.observation_paranoid",
	.paranoid_path = "/proc/sys/dev/xe/observation_paranoid",
	.min_frequency_file = "device/tile0/gt0/freq0/min_freq",
	.max_frequency_file = "device/tile0/gt0/freq0/max_freq",
	.forcewake_file = "forcewake_all",
	.stream_link = "anon_inode:[xe_oa]",
	.probe = probe,
	.read_clock = read_clock,
	.add_config = pq_xe_add_config,
	.remove_config = pq_xe_remove_config,
	.open_stream = pq_xe_open_stream,
	.read_stream = pq_xe_read_stream,
	.create_target = pq_xe_create_target,
	.destroy_target = pq_xe_destroy_target,
	.count_hangs = pq_xe_count_hangs,
	.create_buffer = pq_xe_create_buffer,
	.destroy_buffer = pq_xe_destroy_buffer,
	.submit = pq_xe_submit,
	.wait = pq_xe_wait,
};
