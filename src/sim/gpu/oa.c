/* Reports: what goes into them, and when they are written. */
#include "sim/gpu/oa.h"

#include "sim/gpu/ledger.h"

size_t
sim_oa_report_bytes(const struct sim_gpu *gpu)
{
	return gpu->oa->setup.format->size_bytes;
}

static uint64_t
ring_capacity(const struct sim_gpu *gpu)
{
	return gpu->oa->setup.ring_bytes / sim_oa_report_bytes(gpu);
}

void
sim_oa_set_up(struct sim_gpu *gpu, const struct sim_oa_setup *setup)
{
	struct sim_oa *oa = gpu->oa;

	sim_context_put(oa->setup.context);
	oa->setup = setup ? *setup : (struct sim_oa_setup){ 0 };
	if (oa->setup.context)
		oa->setup.context->references++;
	oa->is_enabled = false;
	if (!oa->setup.ring_bytes)
		oa->setup.ring_bytes = SIM_RING_BYTES;
	sim_buffer_put(oa->ring);
	oa->ring = setup ? sim_buffer_create(oa->setup.ring_bytes) : NULL;
	if (setup && !oa->ring)
		sim_die("no memory for an OA ring: %s", strerror(errno));
}

/*
 * Haswell's timer fires as the exponent's bit of the timestamp rises. Its reports have no reason,
 * and IGT knows them by that (oa_report_is_periodic()).
 */
static void
set_timer(struct sim_gpu *gpu, uint64_t last_ns)
{
	uint64_t hz = (uint64_t)gpu->model->timestamp_hz * sim_gpu_oa_tick_ratio(gpu);
	uint64_t period = UINT64_C(2) << gpu->oa->setup.exponent, now = sim_gpu_timestamp(gpu);

	gpu->oa->next_timer_ns =
		gpu->model->version >= 80
			? last_ns + scale_u64(period, NS_PER_S, hz)
			: sim_gpu_get_timestamp_ns(gpu, now + period - (now + period / 2) % period);
}

void
sim_oa_enable(struct sim_gpu *gpu, bool is_enabled)
{
	struct sim_oa *oa = gpu->oa;

	oa->is_enabled = is_enabled;
	if (!is_enabled)
		return;
	oa->head = oa->tail = oa->next_overflow_tail = 0;
	oa->has_overflowed = oa->has_lost_report = false;
	set_timer(gpu, gpu->now_ns);
}

uint32_t
sim_oa_get_tail_offset(const struct sim_gpu *gpu)
{
	return gpu->oa->tail % ring_capacity(gpu) * sim_oa_report_bytes(gpu);
}

uint8_t *
sim_oa_peek(const struct sim_gpu *gpu)
{
	return gpu->oa->ring->map + gpu->oa->head % ring_capacity(gpu) * sim_oa_report_bytes(gpu);
}

/* The GuC's ids last. Execlists give the stream's context the highest: oa_get_render_ctx_id(). */
uint32_t
sim_oa_context_tag(const struct sim_gpu *gpu, const struct sim_context *context)
{
	if (gpu->has_guc)
		return (context->id & 0xffff) << 7;
	if (context == gpu->oa->setup.context)
		return gpu->model->version >= 110 ? 0x7fe << 5 : 0x1fffff;
	return context->tag << 5;
}

uint32_t
sim_oa_context_valid_bit(const struct sim_gpu *gpu)
{
	return gpu->model->version == 80 ? 1u << 25 : 1u << 16;
}

/* Hardware counters start anywhere. These start just short of wrapping, whatever their width. */
static uint64_t
with_start(uint64_t count, enum sim_counter counter)
{
	return count - UINT64_C(977) * counter;
}

uint64_t
sim_oa_read_counter(const struct sim_gpu *gpu, enum sim_counter counter)
{
	return with_start(gpu->oa->shown.of[counter], counter);
}

static void
write_report(const struct sim_gpu *gpu, bool is_global, uint32_t header, uint32_t tag,
	     const uint64_t *values, uint8_t *report)
{
	uint64_t timestamp =
		(gpu->epoch_ticks * sim_gpu_oa_tick_ratio(gpu) + gpu->counts.of[SIM_TIME])
		<< gpu->script.has_wrong_clock;
	const struct sim_format *format = gpu->oa->setup.format;
	const size_t size = format->size_bytes, word = sim_format_get_field_bytes(format);

	sim_format_write(format, gpu->model->version,
			 (uint64_t[]){ header, timestamp, tag, values[SIM_CLOCK] }, values, report);
	/* From DG2 on, these take the place of the top bytes of A0-3 and A24-27. */
	if (format->first_version == 125 && is_global) {
		memcpy(report + 160, &values[SIM_A + 36], sizeof(uint32_t));
		memcpy(report + 184, &values[SIM_A + 37], sizeof(uint32_t));
	}
	/* As if the first counter were missing. */
	if (gpu->script.has_wrong_layout)
		memmove(report + 3 * word, report + 4 * word, size - 4 * word);
}

size_t
sim_oa_snapshot(const struct sim_gpu *gpu, const struct sim_context *context, uint32_t id,
		uint8_t *report)
{
	const struct sim_oa *oa = gpu->oa;
	bool is_global = gpu->model->version < 120;
	uint64_t values[SIM_PERFCNT] = { 0 };

	/* From Gen12 on, the per-context unit answers, and it is on from open to close. */
	if (oa->setup.is_media ||
	    (is_global ? !oa->is_enabled : !oa->setup.context && !oa->setup.is_sampling))
		return 0;
	for (int i = SIM_CLOCK; i < SIM_PERFCNT; i++) {
		if (is_global)
			values[i] = sim_oa_read_counter(gpu, i);
		else if (oa->setup.context && context == oa->setup.context)
			values[i] = i < SIM_B ? with_start(context->counts.of[i] -
								   context->counts_at_reset.of[i],
							   3 * i)
					      : gpu->now_ns * i; /* no usable B or C */
	}
	write_report(gpu, is_global, id,
		     sim_oa_context_tag(gpu, context) ^ gpu->script.has_wrong_id << 8, values,
		     report);
	return sim_oa_report_bytes(gpu);
}

static uint32_t
header_of(const struct sim_gpu *gpu, enum sim_engine_class engine, uint32_t reason)
{
	const uint32_t source = engine == SIM_COMPUTE && !gpu->script.has_wrong_source ? 9 : 8;
	unsigned int version = gpu->model->version;
	uint32_t ratio = gpu->mhz * 3 / 50;

	if (version == 75)
		return 1;
	if (gpu->engines[engine].loaded && !gpu->oa->setup.is_media &&
	    (version < 125 || reason == SIM_REASON_SWITCH))
		reason |= sim_oa_context_valid_bit(gpu);
	if (version >= 125 && reason != SIM_REASON_TIMER)
		reason |= source << 26;
	if (version >= 90)
		reason |= ratio;
	if (version >= 90 && version < 120)
		reason |= (ratio & 0x7f) << 25 | ratio >> 7 << 9;
	return reason;
}

static void
append_report(struct sim_gpu *gpu, enum sim_engine_class engine, uint32_t reason, uint32_t tag)
{
	struct sim_oa *oa = gpu->oa;
	uint64_t values[SIM_PERFCNT] = { 0 };

	*(reason == SIM_REASON_TIMER ? &oa->timer_written_ns : &oa->other_written_ns) = gpu->now_ns;
	if (oa->reports_to_lose) {
		oa->reports_to_lose--;
		oa->has_lost_report = true;
		return;
	}
	if (oa->tail - oa->head == ring_capacity(gpu) - 1) {
		/* The tail passes the head, and meets it again only a lap later. */
		if (oa->tail >= oa->next_overflow_tail) {
			oa->has_overflowed = true;
			oa->next_overflow_tail = oa->tail + ring_capacity(gpu);
		}
		oa->head++;
	}
	for (int i = SIM_CLOCK; i < SIM_PERFCNT; i++)
		values[i] = sim_oa_read_counter(gpu, i);
	values[SIM_CLOCK] -= reason == SIM_REASON_TIMER ? 0 : gpu->script.early_clocks;
	write_report(gpu, true, header_of(gpu, engine, reason), tag, values,
		     oa->ring->map + oa->tail++ % ring_capacity(gpu) * sim_oa_report_bytes(gpu));
	sim_ledger_report(gpu, engine,
			  reason == SIM_REASON_SWITCH ? "switch"
			  : reason == SIM_REASON_MMIO ? "trigger"
						      : "timer");
}

/* With no context loaded the field holds rubbish. */
static uint32_t
loaded_tag(const struct sim_gpu *gpu, enum sim_engine_class engine)
{
	const struct sim_context *loaded = gpu->engines[engine].loaded;

	return loaded ? sim_oa_context_tag(gpu, loaded) : 0x80;
}

/* xe_oa_regs.h. The media units are the security controller's, and two for video. */
uint32_t
sim_oa_get_media_base(const struct sim_gpu *gpu)
{
	static const uint32_t bases[] = { 0x393000, 0x393000, 0x394000, 0x394800 };

	return bases[gpu->oa->setup.unit];
}

/* The marker takes the place of the context's id. Linux 7.2 opens the media units' registers. */
bool
sim_oa_trigger(struct sim_gpu *gpu, enum sim_engine_class engine, uint32_t address, uint32_t marker)
{
	const struct sim_oa_setup *setup = &gpu->oa->setup;
	bool is_open = setup->is_media
			       ? gpu->sim->has_new_kernel &&
					 (engine == SIM_VIDEO || engine == SIM_VIDEO_ENHANCE) &&
					 address == sim_oa_get_media_base(gpu) + SIM_OAM_TRIGGER
			       : sim_engine_has_pipeline(engine) && address == SIM_OAG_TRIGGER;

	if (gpu->model->version < 125 || !setup->allows_trigger || !is_open)
		return false;
	if (gpu->oa->is_enabled)
		append_report(gpu, engine, SIM_REASON_MMIO, marker);
	return true;
}

void
sim_oa_note_switch(struct sim_gpu *gpu, enum sim_engine_class engine)
{
	if (gpu->oa->is_enabled && gpu->oa->setup.is_sampling && !gpu->oa->setup.is_media &&
	    gpu->model->version >= 80)
		append_report(gpu, engine, SIM_REASON_SWITCH, loaded_tag(gpu, engine));
}

uint64_t
sim_oa_next_timer_ns(const struct sim_gpu *gpu)
{
	const struct sim_oa *oa = gpu->oa;

	if (!oa->is_enabled || !oa->setup.is_sampling || !oa->setup.is_periodic)
		return SIM_NEVER;

	/* A command that is about to run may write a report too. */
	uint64_t ns = MAX(oa->next_timer_ns, gpu->now_ns);
	uint64_t command_ns = sim_gpu_next_command_ns(gpu);
	if (ns > oa->other_written_ns)
		ns = MAX(ns, oa->other_written_ns + SIM_REPORT_NS);
	return command_ns > ns && command_ns - ns < SIM_REPORT_NS ? command_ns : ns;
}

/* From DG2 on these name no context, and the field is 0. */
void
sim_oa_fire_timer(struct sim_gpu *gpu)
{
	append_report(gpu, SIM_RENDER, SIM_REASON_TIMER,
		      gpu->model->version >= 125 ? 0 : loaded_tag(gpu, SIM_RENDER));
	set_timer(gpu, gpu->oa->next_timer_ns);
}
