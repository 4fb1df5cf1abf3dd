/*
 * The custom event counters (OACEC in i915_reg.h). Each compares 16 signals with a value in every
 * cycle. What the real signals carry depends on routing that Intel does not document; here bits
 * 9:0 count the cycles, and bits 15:10 repeat bits 5:0.
 */
#include "sim/gpu/oa.h"

#define EVENTS 8
#define SOURCE_PREVIOUS 1
#define SOURCE_BOOLEAN 2 /* the events' own outputs, one cycle earlier */

static uint32_t
signals_at(uint32_t cycle)
{
	cycle %= 1024;
	return (cycle | cycle << 10) & 0xffff;
}

/* A set bit in the mask leaves that signal out. */
static bool
fires(uint32_t control, uint32_t mask, uint32_t cycle, uint32_t outputs)
{
	uint32_t source = control >> 19 & 3;
	uint32_t kept = ~mask & 0xffff;
	uint32_t value = control >> 3 & kept;
	uint32_t input =
		kept & (source == SOURCE_BOOLEAN ? outputs
						 : signals_at(cycle - (source == SOURCE_PREVIOUS)));
	uint32_t comparison = control & 7;

	if (!comparison)
		return (~(input ^ value) & kept) != 0;
	return comparison & (input > value ? 1 : input == value ? 2 : 4);
}

static void
program_clock(struct sim_event *event)
{
	event->is_programmed = true;
	for (uint32_t cycle = 0; cycle <= SIM_EVENT_PERIOD; cycle++)
		event->fired_before[cycle] = cycle;
}

/* Haswell's reports have no clock, so Intel's sets route it to a counter. */
static void
route_haswell_clock(struct sim_oa *oa, uint32_t last_select)
{
	if (last_select == 0x42049 || last_select == 0xc03)
		program_clock(&oa->events[SIM_C - SIM_B + 2]);
	else if (last_select == 0x4a54a)
		program_clock(&oa->events[7]);
	else if (last_select == 0)
		program_clock(&oa->events[SIM_C - SIM_B + 7]);
}

/*
 * From Xe2 on each PEC counter has a selector of 8 bytes. By Intel's TestOa sets, event 0x3e00
 * fires in every cycle in every Xe core, and bit 16 narrows it to the core in the bits from 20 on.
 */
static void
select_test_events(struct sim_gpu *gpu, const struct sim_register *registers, size_t count)
{
	struct sim_oa *oa = gpu->oa;

	oa->has_test_event = 0;
	for (size_t i = 0; gpu->model->version >= 200 && i < count; i++) {
		uint32_t offset = registers[i].address - 0x13000, value = registers[i].value;

		if (offset % 8 || offset / 8 >= 32 || (value & 0xffff) != 0x3e00)
			continue;
		oa->has_test_event |= 1u << offset / 8;
		oa->test_event_cores[offset / 8] = __builtin_popcountll(
			value & 1u << 16 ? gpu->subslice_mask >> (value >> 20 & 63) & 1
					 : gpu->subslice_mask);
	}
}

void
sim_oa_load_registers(struct sim_gpu *gpu, const struct sim_register *registers, size_t count)
{
	struct sim_oa *oa = gpu->oa;
	uint32_t first = oa->setup.is_media	      ? 0x393040
			 : gpu->model->version >= 120 ? 0xd940
						      : 0x2770;
	uint32_t pairs[EVENTS][2] = { 0 };
	uint32_t haswell_select = UINT32_MAX;
	uint32_t outputs = 0;
	bool has_any = false;

	for (size_t i = 0; i < ARRAY_SIZE(oa->events); i++)
		oa->events[i].is_programmed = false;
	for (size_t i = 0; i < count; i++) {
		uint32_t index = (registers[i].address - first) / 4;

		if (index < 2 * EVENTS) {
			pairs[index / 2][index % 2] = registers[i].value;
			oa->events[index / 2].is_programmed = has_any = true;
		}
		if (registers[i].address == 0x25428)
			haswell_select = registers[i].value;
	}
	for (uint32_t cycle = 0; has_any && cycle < SIM_EVENT_PERIOD; cycle++) {
		uint32_t fired = 0;

		for (uint32_t i = 0; i < EVENTS; i++) {
			struct sim_event *event = &oa->events[i];
			bool now = event->is_programmed &&
				   fires(pairs[i][0], pairs[i][1], cycle, outputs);

			event->fired_before[cycle + 1] = event->fired_before[cycle] + now;
			fired |= (uint32_t)now << i;
		}
		outputs = fired;
	}
	if (gpu->model->version == 75)
		route_haswell_clock(oa, haswell_select);
	select_test_events(gpu, registers, count);
}

static uint64_t
fired_before(const struct sim_event *event, uint64_t clock)
{
	return clock / SIM_EVENT_PERIOD * event->fired_before[SIM_EVENT_PERIOD] +
	       event->fired_before[clock % SIM_EVENT_PERIOD];
}

void
sim_oa_fill_events(const struct sim_gpu *gpu, struct sim_counts *step)
{
	const struct sim_oa *oa = gpu->oa;
	uint64_t clock = gpu->counts.of[SIM_CLOCK];

	for (size_t i = 0; (uint64_t)oa->has_test_event >> i; i++) {
		if (oa->has_test_event >> i & 1 && !gpu->script.has_rate[SIM_A + i])
			step->of[SIM_A + i] = step->of[SIM_CLOCK] * oa->test_event_cores[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(oa->events); i++) {
		const struct sim_event *event = &oa->events[i];

		if (event->is_programmed && !gpu->script.has_rate[SIM_B + i])
			step->of[SIM_B + i] = fired_before(event, clock + step->of[SIM_CLOCK]) -
					      fired_before(event, clock);
	}
}

void
sim_oa_count(struct sim_gpu *gpu, const struct sim_counts *step)
{
	struct sim_oa *oa = gpu->oa;
	bool is_gated = gpu->model->version == 75 && oa->setup.context &&
			oa->setup.context != gpu->engines[SIM_RENDER].loaded;

	if (!oa->is_enabled || !oa->setup.is_sampling || is_gated)
		return;
	for (size_t i = SIM_CLOCK; i < SIM_PERFCNT; i++)
		oa->shown.of[i] += step->of[i];
}
