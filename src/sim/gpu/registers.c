/* The registers that batches read and write (intel_engine_regs.h, i915_perf_oa_regs.h). */
#include "sim/gpu/oa.h"

#define OAG_OATAILPTR 0xdb04
#define OAM_TAIL_POINTER 0x1a4
#define TIMESTAMP 0x2358
#define RPSTAT 0xa01c
#define GFX_TRTT_CR 0x4400
#define COMP_CTX0_TRTT_CR 0x4580

static const struct {
	uint32_t address;
	enum sim_counter counter;
} statistics[] = {
	{ 0x2290, SIM_CS_INVOCATIONS }, { 0x2310, SIM_IA_VERTICES },
	{ 0x2318, SIM_IA_PRIMITIVES },	{ 0x2320, SIM_VS_INVOCATIONS },
	{ 0x2338, SIM_CL_INVOCATIONS }, { 0x2340, SIM_CL_PRIMITIVES },
	{ 0x2348, SIM_PS_INVOCATIONS }, { 0x2350, SIM_PS_DEPTH },
};

static uint32_t
half(uint64_t value, uint32_t address)
{
	return address & 4 ? value >> 32 : value;
}

static bool
is_timestamp(uint32_t address)
{
	/* Every engine has one, at this offset from its base. */
	return (address & 0xff8) == (TIMESTAMP & 0xfff);
}

/* It runs only with its context, and on Gen11 from a clock of its own. */
static uint32_t
read_context_timestamp(const struct sim_gpu *gpu, const struct sim_context *context)
{
	return scale_u64(
		gpu->script.has_wrong_context_clock ? gpu->now_ns
						    : sim_context_get_busy_ns(gpu, context),
		gpu->model->version == 110 ? 13750000 : gpu->model->timestamp_hz, NS_PER_S);
}

uint32_t
sim_register_read(const struct sim_gpu *gpu, const struct sim_context *context, uint32_t address)
{
	unsigned int version = gpu->model->version;
	uint32_t pair = address & ~7u;

	/* The ring's own address, in OAG_OABUFFER, is 0. */
	if (version >= 120 && gpu->oa->ring &&
	    address == (gpu->oa->setup.is_media ? sim_oa_get_media_base(gpu) + OAM_TAIL_POINTER
						: OAG_OATAILPTR))
		return sim_oa_get_tail_offset(gpu);
	if (is_timestamp(address))
		return half(sim_gpu_read_timestamp(gpu), address);
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
		if (pair == statistics[i].address)
			return half(context->counts.of[statistics[i].counter] -
					    context->counts_at_reset.of[statistics[i].counter],
				    address);
	}
	/* 44 bits of count, below the bits that select the event. */
	if (version < 120 && (pair == 0x91b8 || pair == 0x91c0))
		return half(((gpu->counts.of[SIM_PERFCNT + (pair == 0x91c0)] - 5000) &
			     (UINT64_MAX >> 20)) |
				    UINT64_C(0xe04) << 52,
			    address);
	if (version >= 80 && address == SIM_CONTEXT_TIMESTAMP)
		return read_context_timestamp(gpu, context);
	if (address == RPSTAT)
		return version <= 80 ? gpu->mhz / 50 << 7 : gpu->mhz * 3 / 50 << 23;
	if (version >= 120 && address >= 0xda94 && address < 0xdad4)
		return sim_oa_read_counter(gpu, SIM_B + (address - 0xda94) / 4);
	if (version >= 125 && (address == 0xdb20 || address == 0xdb28))
		return sim_oa_read_counter(gpu, SIM_A + 36 + (address == 0xdb28));

	array_for_each(known, &context->registers) {
		if (known->address == address)
			return known->value;
	}
	return 0;
}

void
sim_register_write(struct sim_context *context, uint32_t address, uint32_t value)
{
	/* Statistics count on from what is written. */
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
		uint64_t count = context->counts.of[statistics[i].counter];
		uint64_t *origin = &context->counts_at_reset.of[statistics[i].counter];
		uint32_t halves[2] = { count - *origin, (count - *origin) >> 32 };

		if ((address & ~7u) != statistics[i].address)
			continue;
		halves[address / 4 % 2] = value;
		*origin = count - (halves[0] | (uint64_t)halves[1] << 32);
	}
	array_for_each(known, &context->registers) {
		if (known->address == address) {
			known->value = value;
			return;
		}
	}
	sim_push(&context->registers, (struct sim_register){ address, value });
}

/* Mesa's gen120.xml. The register after the control has a mask and a value for bits 47:44. */
bool
sim_context_translates(const struct sim_gpu *gpu, const struct sim_context *context,
		       uint64_t address)
{
	uint32_t control = context->engine == SIM_COMPUTE ? COMP_CTX0_TRTT_CR : GFX_TRTT_CR;

	if (gpu->model->version < 120 || !(address >> 44) ||
	    !(sim_register_read(gpu, context, control) & 1))
		return false;

	uint32_t range = sim_register_read(gpu, context, control + 4);
	return (address >> 44 & range >> 4 & 0xf) == (range & 0xf);
}

/* gen7_render_regs and hsw_render_regs in i915_cmd_parser.c */
bool
sim_register_is_listed(uint32_t address)
{
	static const uint32_t ranges[][2] = {
		{ 0x2290, 0x2294 }, { 0x2300, 0x235c }, { 0x2400, 0x240c },   { 0x2420, 0x2420 },
		{ 0x2430, 0x2440 }, { 0x2500, 0x2508 }, { 0x2600, 0x267c },   { 0x5200, 0x521c },
		{ 0x5240, 0x525c }, { 0x5280, 0x528c }, { 0xb010, 0xb010 },   { 0xb020, 0xb024 },
		{ 0xb038, 0xb038 }, { 0xe49c, 0xe49c }, { 0x12358, 0x1235c }, { 0x22358, 0x2235c },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		if (address >= ranges[i][0] && address <= ranges[i][1])
			return true;
	}
	return false;
}
