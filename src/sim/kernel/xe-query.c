/* DRM_XE_DEVICE_QUERY (xe_query.c). */
#include "sim/kernel/xe.h"

/* For `inject unknown-mask`: kernels keep adding types of mask, so readers must skip them. */
#define TOPO_UNKNOWN 0x7f

struct answer {
	uint8_t bytes[1024];
	size_t size;
};

static void
put(struct answer *answer, const void *bytes, size_t size)
{
	memcpy(answer->bytes + answer->size, bytes, size);
	answer->size += size;
}

/* Lists start with a count and its padding. */
static void
put_u64(struct answer *answer, uint64_t value)
{
	put(answer, &value, sizeof(value));
}

static struct sim_xe_engine_class_instance
engine_of(const struct sim_model *model, int class)
{
	return (struct sim_xe_engine_class_instance){ class, 0, sim_xe_gt_of(model, class) };
}

static unsigned int
count_gts(const struct sim_model *model)
{
	return 1 + sim_xe_gt_of(model, SIM_VIDEO);
}

static void
describe_engines(const struct sim_model *model, struct answer *answer)
{
	put_u64(answer, SIM_COMPUTE + sim_model_has_engine(model, SIM_COMPUTE));
	for (int class = 0; sim_model_has_engine(model, class); class ++)
		put(answer, &(struct sim_xe_engine){ engine_of(model, class) },
		    sizeof(struct sim_xe_engine));
}

static void
describe_memory(const struct sim_model *model, struct answer *answer)
{
	uint16_t count = model->memory == SIM_DISCRETE ? 2 : 1;

	put_u64(answer, count);
	for (uint16_t i = 0; i < count; i++) {
		const struct sim_xe_mem_region region = {
			i, i, i ? sim_xe_vram_alignment(model) : 4096, UINT64_C(8) << 30,
			.cpu_visible_size = i * (UINT64_C(8) << 30)
		};

		put(answer, &region, sizeof(region));
	}
}

static void
describe_config(const struct sim_model *model, struct answer *answer)
{
	const uint64_t values[] = { model->pci_id | model->revision << 16,
				    model->memory == SIM_DISCRETE, sim_xe_vram_alignment(model),
				    SIM_XE_ADDRESS_BITS, 1 /* normal priority */ };

	put_u64(answer, ARRAY_SIZE(values));
	put(answer, values, sizeof(values));
}

/* Meteor Lake is 12.70, Battlemage 20.01, Lunar Lake 20.04, Panther Lake 30.00, Wildcat 30.03. */
static uint16_t
get_minor_version(const struct sim_model *model)
{
	if (model->version >= 300)
		return strcmp(model->name, "wcl") == 0 ? 3 : 0;
	return model->version < 200 ? 70 : model->memory == SIM_DISCRETE ? 1 : 4;
}

static void
describe_gts(const struct sim_model *model, struct answer *answer)
{
	bool is_discrete = model->memory == SIM_DISCRETE;

	put_u64(answer, count_gts(model));
	for (unsigned int id = 0; id < count_gts(model); id++) {
		struct sim_xe_gt gt = { .type = id,
					.gt_id = id,
					.reference_clock = model->timestamp_hz,
					.near_mem_regions = 1u << is_discrete,
					.far_mem_regions = is_discrete };

		if (model->version >= 127) {
			gt.ip_ver_major = model->version / 10;
			gt.ip_ver_minor = get_minor_version(model);
			gt.ip_ver_rev = 4;
		}
		put(answer, &gt, sizeof(gt));
	}
}

/* The firmware's table, which xe_guc_hwconfig_init() reads on Alder Lake-P and from DG2 on. */
static void
describe_hwconfig(const struct sim_model *model, struct answer *answer)
{
	bool has_flat_subslices = model->version >= 125;
	bool is_xe3 = model->version >= 300;
	uint32_t per_slice = is_xe3 ? 6 : 4;
	/* Key, length and value. */
	const uint32_t table[][3] = {
		{ 1, 1,
		  has_flat_subslices ? (model->subslices_per_slice + per_slice - 1) / per_slice
				     : 1 },	      /* slices */
		{ 2, 1, model->subslices_per_slice }, /* in the whole GPU */
		{ 3, 1, model->eus_per_subslice },
		{ 15, 1,
		  is_xe3	       ? 10
		  : has_flat_subslices ? 8
				       : 7 }, /* threads of an EU */
	};

	if (has_flat_subslices || strcmp(model->name, "adl") == 0)
		put(answer, table, sizeof(table));
}

static void
put_mask(struct answer *answer, unsigned int gt, uint16_t type, uint64_t mask, uint32_t size_bytes)
{
	const struct sim_xe_query_topology_mask header = { gt, type, size_bytes };

	put(answer, &header, sizeof(header));
	put(answer, (uint64_t[]){ mask, 0 }, size_bytes);
}

/* load_l3_bank_mask() gives a node four bits, but 32 on Xe3. Wildcat Lake has one node. */
static uint64_t
get_l3_bank_mask(const struct sim_model *model)
{
	if (model->version < 300)
		return 0xff;
	return strcmp(model->name, "wcl") == 0 ? 0xf : UINT64_C(0xf0000000f);
}

static void
describe_topology(const struct sim_gpu *gpu, struct answer *answer)
{
	const struct sim_model *model = gpu->model;

	for (unsigned int gt = 0; gt < count_gts(model); gt++) {
		uint64_t all = gt ? 0 : UINT64_MAX;

		put_mask(answer, gt, SIM_XE_TOPO_DSS_GEOMETRY, all & gpu->subslice_mask, 16);
		put_mask(answer, gt, SIM_XE_TOPO_DSS_COMPUTE,
			 model->version >= 125 ? all & gpu->subslice_mask : 0, 16);
		if (!gt || model->version < 300)
			put_mask(answer, gt, SIM_XE_TOPO_L3_BANK, all & get_l3_bank_mask(model), 8);
		if (gpu->script.has_unknown_mask)
			put_mask(answer, gt, TOPO_UNKNOWN, UINT64_MAX, 12);
		put_mask(answer, gt,
			 model->version >= 200 ? SIM_XE_TOPO_SIMD16_EU_PER_DSS
					       : SIM_XE_TOPO_EU_PER_DSS,
			 all & ((1u << model->eus_per_subslice) - 1), 8);
	}
}

static bool
has_several_media_units(const struct sim_gpu *gpu)
{
	return gpu->sim->has_new_kernel && gpu->model->version >= 200;
}

/* num_oa_units_per_gt(): the security controller's, and one or two for video. */
unsigned int
sim_xe_count_oa_units(const struct sim_gpu *gpu)
{
	return has_several_media_units(gpu) ? 3 + (gpu->model->memory == SIM_DISCRETE)
					    : count_gts(gpu->model);
}

static void
describe_oa_unit(const struct sim_gpu *gpu, unsigned int id, struct answer *answer)
{
	const struct sim_model *model = gpu->model;
	unsigned int first_video_unit = 1 + has_several_media_units(gpu);
	const struct sim_xe_engine_class_instance engines[] = {
		engine_of(model, id ? SIM_VIDEO : SIM_RENDER),
		engine_of(model, id ? SIM_VIDEO_ENHANCE : SIM_COMPUTE)
	};
	struct sim_xe_oa_unit unit = {
		.oa_unit_id = id,
		.oa_unit_type = !id			? SIM_XE_OA_UNIT_TYPE_OAG
				: id < first_video_unit ? SIM_XE_OA_UNIT_TYPE_OAM_SAG
							: SIM_XE_OA_UNIT_TYPE_OAM,
		.capabilities = SIM_XE_OA_CAPS_BASE | SIM_XE_OA_CAPS_SYNCS,
		.oa_timestamp_freq = (uint64_t)model->timestamp_hz * sim_gpu_oa_tick_ratio(gpu),
	};

	if (!id || id == first_video_unit)
		unit.num_engines = 1 + sim_model_has_engine(model, SIM_COMPUTE);
	if (gpu->sim->has_new_kernel) {
		unit.capabilities |= SIM_XE_OA_CAPS_OA_BUFFER_SIZE |
				     SIM_XE_OA_CAPS_WAIT_NUM_REPORTS | SIM_XE_OA_CAPS_OAM |
				     SIM_XE_OA_CAPS_OA_UNIT_GT_ID;
		unit.gt_id = id > 0;
	}
	put(answer, &unit, sizeof(unit));
	put(answer, engines, unit.num_engines * sizeof(engines[0]));
}

static void
describe_oa_units(const struct sim_gpu *gpu, struct answer *answer)
{
	put_u64(answer, 0);
	put_u64(answer, sim_xe_count_oa_units(gpu));
	for (unsigned int id = 0; id < sim_xe_count_oa_units(gpu); id++)
		describe_oa_unit(gpu, id, answer);
}

static uint64_t
host_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int
describe_cycles(const struct sim_call *call, const struct sim_xe_device_query *query,
		struct answer *answer)
{
	const struct sim_gpu *gpu = &call->device->gpu;
	struct sim_xe_query_engine_cycles cycles = { .clockid = CLOCK_MONOTONIC };

	if (query->size == sizeof(cycles) &&
	    sim_copy_in(call, &cycles, query->data, sizeof(cycles)))
		return -EFAULT;

	clockid_t clock = cycles.clockid;
	if (!sim_model_has_engine(gpu->model, cycles.eci.engine_class) ||
	    cycles.eci.engine_instance ||
	    cycles.eci.gt_id != sim_xe_gt_of(gpu->model, cycles.eci.engine_class) ||
	    (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW && clock != CLOCK_REALTIME &&
	     clock != CLOCK_BOOTTIME && clock != CLOCK_TAI))
		return -EINVAL;
	cycles.width = gpu->model->version >= 200 ? 64 : 36;
	cycles.engine_cycles = sim_gpu_read_timestamp(gpu);
	cycles.cpu_timestamp = gpu->now_ns;
	if (clock != CLOCK_MONOTONIC)
		cycles.cpu_timestamp += host_ns(clock) - host_ns(CLOCK_MONOTONIC);
	cycles.cpu_delta = 100;
	put(answer, &cycles, sizeof(cycles));
	return 0;
}

static int
describe(const struct sim_call *call, const struct sim_xe_device_query *query,
	 struct answer *answer)
{
	const struct sim_gpu *gpu = &call->device->gpu;
	const struct sim_xe_query_uc_fw_version guc = { .major_ver = 1, .minor_ver = 14 };

	switch (query->query) {
	case SIM_XE_DEVICE_QUERY_ENGINES:
		describe_engines(gpu->model, answer);
		return 0;
	case SIM_XE_DEVICE_QUERY_MEM_REGIONS:
		describe_memory(gpu->model, answer);
		return 0;
	case SIM_XE_DEVICE_QUERY_CONFIG:
		describe_config(gpu->model, answer);
		return 0;
	case SIM_XE_DEVICE_QUERY_GT_LIST:
		describe_gts(gpu->model, answer);
		return 0;
	case SIM_XE_DEVICE_QUERY_HWCONFIG:
		describe_hwconfig(gpu->model, answer);
		return 0;
	case SIM_XE_DEVICE_QUERY_GT_TOPOLOGY:
		describe_topology(gpu, answer);
		return 0;
	case SIM_XE_DEVICE_QUERY_ENGINE_CYCLES:
		return describe_cycles(call, query, answer);
	case SIM_XE_DEVICE_QUERY_UC_FW_VERSION:
		put(answer, &guc, sizeof(guc));
		return 0;
	case SIM_XE_DEVICE_QUERY_OA_UNITS:
		describe_oa_units(gpu, answer);
		return 0;
	default:
		return -EINVAL;
	}
}

int64_t
sim_xe_query(struct sim_call *call)
{
	struct sim_xe_device_query *query = sim_argument(call);
	struct answer answer = { 0 };

	if (query->extensions || sim_xe_is_set(query->reserved))
		return -EINVAL;

	int ret = describe(call, query, &answer);
	if (ret)
		return ret;
	if (!query->size) {
		query->size = answer.size;
		return 0;
	}
	return query->size == answer.size
		       ? sim_copy_out(call, query->data, answer.bytes, answer.size)
		       : -EINVAL;
}
