/*
 * What a draw or dispatch adds to the counters. Nothing is shaded: vertices and threads follow
 * from the command, every primitive covers the same few pixels, and the rest are fixed rates,
 * each different, so that a counter read from the wrong place shows.
 */
#include "sim/gpu/gpu.h"

#define PIXELS_PER_PRIMITIVE 256
#define TOPOLOGY_RECTLIST 0x0f /* drivers clear and copy with it, outside the statistics */

/* Which A counters have a fixed meaning; -1 for none. */
struct roles {
	int busy;
	struct {
		int vs, ps, cs;
	} threads;
	struct {
		int active, stall, parts; /* Gen12 splits each over four counters */
		int first, last;	  /* these others sum over EUs too */
	} eu;
	struct {
		int rasterized, written, per_event;
	} pixels;
	uint64_t silent; /* stages that the simulator does not run */
};

#define BIT(n) (UINT64_C(1) << (n))
#define HASWELL_STAGE(first) (UINT64_C(0x1f) << (first))

static const struct roles *
roles_of(const struct sim_gpu *gpu)
{
	static const struct roles haswell = {
		.busy = 41,
		.threads = { 5, 30, 20 },
		.eu = { .active = 0, .stall = 1, .parts = 1, .first = 2, .last = 29 },
		.pixels = { -1, 40, 1 },
		.silent = HASWELL_STAGE(7) | HASWELL_STAGE(12) | HASWELL_STAGE(22),
	};
	static const struct roles gen8 = {
		.busy = 0,
		.threads = { 1, 6, 4 },
		.eu = { .active = 7, .stall = 8, .parts = 1, .first = 9, .last = 20 },
		.pixels = { 21, 26, 4 },
		.silent = BIT(2) | BIT(3) | BIT(5),
	};
	static const struct roles gen12 = {
		.busy = 0,
		.threads = { 1, 6, 4 },
		.eu = { .active = 7, .stall = 11, .parts = 4, .first = 15, .last = 20 },
		.pixels = { 21, 26, 4 },
		.silent = BIT(2) | BIT(3) | BIT(5),
	};
	static const struct roles xe2 = {
		.busy = 32,
		.threads = { -1, -1, -1 },
		.eu = { .first = -1, .last = -1 },
		.pixels = { -1, -1, 1 },
	};
	unsigned int version = gpu->model->version;

	return version == 75 ? &haswell : version == 120 ? &gen12 : version >= 200 ? &xe2 : &gen8;
}

enum sim_counter
sim_work_busy_counter(const struct sim_gpu *gpu)
{
	return SIM_A + roles_of(gpu)->busy;
}

static void
set_events(const struct sim_gpu *gpu, struct sim_work *work, int a, uint64_t events)
{
	if (a < 0 || gpu->script.has_rate[SIM_A + a])
		return;
	work->events[SIM_A + a] = events;
	work->rates[SIM_A + a] = 0;
}

static void
set_rates(const struct sim_gpu *gpu, double *rates)
{
	const struct roles *roles = roles_of(gpu);
	double eus = sim_gpu_count_eus(gpu);

	for (int a = 0; a < 64; a++) {
		bool sums_eus = a >= roles->eu.first && a <= roles->eu.last;

		rates[SIM_A + a] =
			roles->silent & BIT(a) ? 0 : (0.05 + 0.003 * a) * (sums_eus ? eus : 1);
	}
	for (int part = 0; part < roles->eu.parts; part++) {
		rates[SIM_A + roles->eu.active + part] =
			eus * gpu->script.eu_active / roles->eu.parts;
		rates[SIM_A + roles->eu.stall + part] =
			eus * (1 - gpu->script.eu_active) / 2 / roles->eu.parts;
	}
	for (int i = 0; i < 16; i++)
		rates[SIM_B + i] = 0.24 - 0.011 * i;
	rates[SIM_PERFCNT] = 0.25;
	rates[SIM_PERFCNT + 1] = 0.125;
	for (int i = SIM_A; i < SIM_COUNTERS; i++) {
		if (gpu->script.has_rate[i])
			rates[i] = gpu->script.rates[i];
	}
}

static uint64_t
start(const struct sim_gpu *gpu, struct sim_work *work, uint64_t natural_ns)
{
	const struct roles *roles = roles_of(gpu);
	uint64_t ns = gpu->script.draw_ns ? gpu->script.draw_ns : natural_ns;

	*work = (struct sim_work){ gpu->now_ns, gpu->now_ns + ns };
	set_rates(gpu, work->rates);
	set_events(gpu, work, roles->threads.vs, 0);
	set_events(gpu, work, roles->threads.ps, 0);
	set_events(gpu, work, roles->threads.cs, 0);
	set_events(gpu, work, roles->pixels.rasterized, 0);
	set_events(gpu, work, roles->pixels.written, 0);
	return ns;
}

/* 3D_Prim_Topo_Type in the hardware manuals. */
static uint64_t
count_primitives(uint32_t topology, uint64_t vertices)
{
	switch (topology) {
	case 0x01: /* points */
		return vertices;
	case 0x02: /* lines */
		return vertices / 2;
	case 0x03: /* line strip */
		return vertices ? vertices - 1 : 0;
	case 0x05: /* triangle strip */
	case 0x06: /* triangle fan */
		return vertices > 2 ? vertices - 2 : 0;
	case 0x07: /* quads */
		return vertices / 4;
	default:
		return vertices / 3;
	}
}

uint64_t
sim_work_draw(const struct sim_gpu *gpu, struct sim_work *work, uint32_t topology,
	      uint64_t vertices, uint64_t instances)
{
	const struct roles *roles = roles_of(gpu);
	uint64_t primitives = count_primitives(topology, vertices) * instances;
	uint64_t pixels = primitives * PIXELS_PER_PRIMITIVE;
	uint64_t *events = work->events;

	vertices *= instances;

	uint64_t ns = start(gpu, work, 4000 + 10 * vertices + pixels / 4);
	set_events(gpu, work, roles->threads.ps, pixels / 16);
	set_events(gpu, work, roles->pixels.rasterized, pixels / roles->pixels.per_event);
	set_events(gpu, work, roles->pixels.written, pixels / roles->pixels.per_event);
	if (topology == TOPOLOGY_RECTLIST)
		return ns;

	set_events(gpu, work, roles->threads.vs, (vertices + 7) / 8);
	events[SIM_IA_VERTICES] = events[SIM_VS_INVOCATIONS] = vertices;
	events[SIM_IA_PRIMITIVES] = events[SIM_CL_INVOCATIONS] = events[SIM_CL_PRIMITIVES] =
		primitives;
	events[SIM_PS_DEPTH] = pixels;
	/* WaDividePSInvocationCountBy4 */
	events[SIM_PS_INVOCATIONS] = gpu->model->version <= 80 ? 4 * pixels : pixels;
	return ns;
}

uint64_t
sim_work_dispatch(const struct sim_gpu *gpu, struct sim_work *work, uint64_t threads,
		  unsigned int simd_width)
{
	uint64_t ns = start(gpu, work, 4000 + 100 * threads);

	set_events(gpu, work, roles_of(gpu)->threads.cs, threads);
	work->is_dispatch = true;
	work->events[SIM_CS_INVOCATIONS] = threads * simd_width;
	return ns;
}

uint64_t
sim_work_busy_units(const struct sim_gpu *gpu)
{
	static const struct {
		unsigned int bit;
		unsigned int percent[2]; /* of a draw, and of a dispatch */
	} units[] = {
		{ 1, { 25, 0 } },	 /* VFG */
		{ 2, { 100, 0 } },	 /* VS */
		{ 8, { 50, 0 } },	 /* CL */
		{ 16, { 0, 100 } },	 /* VFE */
		{ 32 + 9, { 75, 0 } },	 /* RCC */
		{ 32 + 16, { 10, 50 } }, /* DC0 */
	};
	const unsigned int command_streamer = 21;
	const struct sim_work *work = &gpu->engines[SIM_RENDER].work;
	uint64_t busy = gpu->engines[SIM_RENDER].job ? BIT(command_streamer) : 0;

	for (size_t i = 0; gpu->now_ns < work->end_ns && i < ARRAY_SIZE(units); i++) {
		uint64_t chance =
			((gpu->now_ns + i * 7919) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % 100;

		if (chance < units[i].percent[work->is_dispatch])
			busy |= BIT(units[i].bit);
	}
	return busy;
}
