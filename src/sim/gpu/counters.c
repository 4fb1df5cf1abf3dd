/* Clocks, and the true totals of all counters. */
#include "sim/gpu/oa.h"

void
sim_gpu_init(struct sim_gpu *gpu, struct sim *sim, unsigned int index,
	     const struct sim_model *model)
{
	uint64_t now_ns = sim_now(sim);

	*gpu = (struct sim_gpu){
		.sim = sim,
		.index = index,
		.model = model,
		.subslice_mask = UINT64_MAX >> (64 - model->slices * model->subslices_per_slice),
		.script.eu_active = 0.6,
		.now_ns = now_ns,
		.epoch_ns = now_ns,
		.epoch_ticks = 1000000,
		.mhz = model->max_mhz,
		.mhz_since_ns = now_ns,
		.oa = sim_alloc(sizeof(*gpu->oa)),
	};
}

unsigned int
sim_gpu_count_eus(const struct sim_gpu *gpu)
{
	return __builtin_popcountll(gpu->subslice_mask) * gpu->model->eus_per_subslice;
}

/* i915_perf_oa_timestamp_frequency(), with the usual 38.4 MHz crystal. */
unsigned int
sim_gpu_oa_tick_ratio(const struct sim_gpu *gpu)
{
	return gpu->model->version >= 125 && gpu->model->version < 200 ? 2 : 1;
}

uint64_t
sim_gpu_timestamp(const struct sim_gpu *gpu)
{
	return gpu->epoch_ticks + gpu->counts.of[SIM_TIME] / sim_gpu_oa_tick_ratio(gpu);
}

uint64_t
sim_gpu_read_timestamp(const struct sim_gpu *gpu)
{
	return sim_gpu_timestamp(gpu) & (UINT64_MAX >> (gpu->model->version >= 200 ? 0 : 28));
}

uint64_t
sim_gpu_get_timestamp_ns(const struct sim_gpu *gpu, uint64_t ticks)
{
	uint64_t crystal_ns =
		scale_u64(ticks - gpu->epoch_ticks, NS_PER_S, gpu->model->timestamp_hz);

	/* Both divisions round down. */
	return gpu->epoch_ns + scale_u64(crystal_ns + 1, 1000000, 1000000 + gpu->drift_ppm) + 1;
}

void
sim_gpu_set_frequency(struct sim_gpu *gpu, unsigned int mhz)
{
	gpu->mhz = mhz;
	gpu->mhz_since_ns = gpu->now_ns;
	gpu->mhz_since_clock = gpu->counts.of[SIM_CLOCK];
}

/* @clocks are those of the step in which it has the EUs. */
static void
count_work(struct sim_work *work, uint64_t ns, double clocks, struct sim_counts *step)
{
	double share = (double)(ns - work->start_ns) / (double)(work->end_ns - work->start_ns);

	work->clocks += clocks;
	for (unsigned int i = SIM_A; i < SIM_COUNTERS; i++) {
		uint64_t total = (uint64_t)((double)work->events[i] * share) +
				 (uint64_t)(work->rates[i] * work->clocks);

		step->of[i] = total - work->counted[i];
		work->counted[i] = total;
	}
}

static void
add(struct sim_counts *total, const struct sim_counts *step)
{
	for (unsigned int i = 0; i < SIM_COUNTERS; i++)
		total->of[i] += step->of[i];
}

static bool
is_working(const struct sim_gpu *gpu, enum sim_engine_class class)
{
	return gpu->now_ns < gpu->engines[class].work.end_ns;
}

/* Adds an engine's work up to @ns to the GPU's @step, and to its context's totals. */
static void
count_engine(struct sim_gpu *gpu, enum sim_engine_class class, uint64_t ns, struct sim_counts *step)
{
	struct sim_engine *engine = &gpu->engines[class];
	int sharers = is_working(gpu, SIM_RENDER) + is_working(gpu, SIM_COMPUTE);
	struct sim_counts own = { 0 };

	if (!engine->loaded)
		return;
	/* Time never passes the end of the work in one step: the engine resumes there. */
	if (is_working(gpu, class))
		count_work(&engine->work, ns, (double)step->of[SIM_CLOCK] / sharers, &own);
	add(step, &own);
	own.of[SIM_TIME] = step->of[SIM_TIME];
	own.of[SIM_CLOCK] = step->of[SIM_CLOCK];
	if (engine->job)
		own.of[sim_work_busy_counter(gpu)] = step->of[sim_work_busy_counter(gpu)] =
			step->of[SIM_CLOCK];
	sim_oa_fill_events(gpu, &own);
	add(&engine->loaded->counts, &own);
}

void
sim_gpu_count_until(struct sim_gpu *gpu, uint64_t ns)
{
	if (ns <= gpu->now_ns)
		return;

	uint64_t crystal_ns = scale_u64(ns - gpu->epoch_ns, 1000000 + gpu->drift_ppm, 1000000);
	uint64_t ticks = scale_u64(crystal_ns,
				   (uint64_t)gpu->model->timestamp_hz * sim_gpu_oa_tick_ratio(gpu),
				   NS_PER_S);
	uint64_t clock = gpu->mhz_since_clock + scale_u64(ns - gpu->mhz_since_ns, gpu->mhz, 1000);
	struct sim_counts step = { 0 };

	step.of[SIM_TIME] = ticks - gpu->counts.of[SIM_TIME];
	step.of[SIM_CLOCK] = clock - gpu->counts.of[SIM_CLOCK];
	count_engine(gpu, SIM_RENDER, ns, &step);
	count_engine(gpu, SIM_COMPUTE, ns, &step);
	sim_oa_fill_events(gpu, &step);
	sim_oa_count(gpu, &step);
	add(&gpu->counts, &step);
	gpu->now_ns = ns;
}

const char *
sim_counter_name(const struct sim_gpu *gpu, enum sim_counter counter)
{
	static const char *const statistics[] = {
		"IA_VERTICES",	 "IA_PRIMITIVES",  "VS_INVOCATIONS", "CL_INVOCATIONS",
		"CL_PRIMITIVES", "PS_INVOCATIONS", "PS_DEPTH",	     "CS_INVOCATIONS",
	};
	static char name[24];

	if (counter < SIM_A)
		return counter == SIM_TIME ? "GPU_TIME" : "GPU_CLOCK";
	if (counter >= SIM_IA_VERTICES)
		return statistics[counter - SIM_IA_VERTICES];
	if (counter >= SIM_PERFCNT)
		snprintf(name, sizeof(name), "PERFCNT%d", counter - SIM_PERFCNT);
	else if (counter >= SIM_B)
		snprintf(name, sizeof(name), "%c%d", counter >= SIM_C ? 'C' : 'B',
			 (counter - SIM_B) % 8);
	else
		snprintf(name, sizeof(name), "%s%d", gpu->model->version >= 200 ? "PEC" : "A",
			 counter - SIM_A);
	return name;
}
