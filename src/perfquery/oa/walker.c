#include "perfquery/oa/walker.h"

#include "oa-metrics/wrap.h"

/*
 * Without the GuC, i915 gives a context the lowest free id each time it puts it on the engine
 * (__execlists_schedule_in()). The GuC never gives this one, the first of those.
 */
#define FIRST_EXECLISTS_ID 0x20

void
pq_walker_init(struct pq_walker *walker, const struct oa_gpu *gpu, const struct oa_format *format,
	       bool is_periodic)
{
	*walker = (struct pq_walker){
		.gpu = gpu,
		.format = format,
		.safe_ticks = oa_gpu_get_wrap_ticks(gpu),
		.id_mask = format->is_media ? 0 : gpu->platform.generation->context_mask,
		.is_periodic = is_periodic,
		.running = { OA_UNKNOWN_CONTEXT, OA_NO_CONTEXT },
	};
	oa_accumulator_init(&walker->accumulator, format, oa_isa_detect());
	oa_format_get_masks(format, walker->masks);
}

void
pq_walker_note_loss(struct pq_walker *walker, size_t count)
{
	walker->doubted_count = MAX(walker->doubted_count, count + 1);
}

static inline uint32_t
read_dword(const uint8_t *report, size_t offset_bytes)
{
	uint32_t value;

	memcpy(&value, report + offset_bytes, sizeof(value));
	return value;
}

/* From DG2 on, only a context switch says who runs, and only on the engine that it names. */
static inline void
track_context(struct pq_walker *walker, const uint8_t *report)
{
	const struct oa_generation *generation = walker->gpu->platform.generation;
	uint32_t header = read_dword(report, 0);
	uint32_t source =
		generation->context_only_in_switches ? header >> OA_REPORT_SOURCE_SHIFT : 0;

	walker->names_running = false;
	if (!walker->id_mask || source == OA_REPORT_SOURCE_COPY ||
	    (generation->context_only_in_switches && !(header & OA_REPORT_CONTEXT_SWITCH)))
		return;

	uint32_t id = read_dword(report, walker->format->context_offset_bytes);
	bool is_loaded = header & generation->context_valid_bit;
	uint32_t running = is_loaded && id != OA_NO_CONTEXT ? id & walker->id_mask : OA_NO_CONTEXT;

	/* A filtered stream hides the ids of other contexts, but leaves their valid bit. */
	if (source == OA_REPORT_SOURCE_COMPUTE) {
		walker->running[PQ_OA_COMPUTE] =
			is_loaded && running == OA_NO_CONTEXT ? OA_UNKNOWN_CONTEXT : running;
		return;
	}
	walker->names_running = true;
	walker->running[PQ_OA_RENDER] = running;
	walker->reuses_ids |= running == FIRST_EXECLISTS_ID;
}

static inline bool
changes_frequency(const struct pq_walker *walker, const uint8_t *before, const uint8_t *report)
{
	return ((read_dword(before, 0) ^ read_dword(report, 0)) & OA_REPORT_CLOCK_RATIO_MASK) &&
	       walker->gpu->platform.generation->has_clock_ratio;
}

/*
 * The kernel clears the head and the time of each report that it has read, and a slot that is read
 * before the GPU's write has landed holds that, or an old report. xe-perf-recorder of IGT 2.0
 * writes the first report of a read in place of the others.
 */
static bool
is_valid(const struct pq_walker *walker, const uint8_t *report, uint64_t ticks,
	 uint64_t ceiling_ticks)
{
	if (!read_dword(report, 0) && !(uint32_t)ticks)
		return false;
	if (!walker->has_last)
		return true;
	if (ticks == walker->ticks)
		return memcmp(pq_walker_get_last(walker), report, walker->format->size_bytes) != 0;
	return ticks - walker->ticks <= walker->safe_ticks || ticks <= ceiling_ticks ||
	       walker->refused_count >= PQ_WALKER_MAX_REFUSED;
}

static void
begin_run(struct pq_walker *walker, uint64_t ticks, struct pq_run *run)
{
	run->is_long = walker->has_last && ticks - walker->ticks > walker->safe_ticks;
	if (walker->doubted_count || (run->is_long && walker->is_periodic)) {
		run->flags |= PQ_RESULT_REPORTS_LOST;
		if (!walker->names_running)
			run->contexts[PQ_OA_RENDER] = OA_UNKNOWN_CONTEXT;
		walker->running[PQ_OA_RENDER] = OA_UNKNOWN_CONTEXT;
	}
	run->context = run->contexts[PQ_OA_RENDER];
	if (run->context >= OA_UNKNOWN_CONTEXT && run->contexts[PQ_OA_COMPUTE] != OA_NO_CONTEXT)
		run->context = run->contexts[PQ_OA_COMPUTE];
	if (walker->has_last && changes_frequency(walker, run->block.previous, run->block.first))
		run->flags |= PQ_RESULT_FREQUENCY_CHANGED;
	walker->doubted_count -= walker->doubted_count > 0;
	walker->refused_count = 0;
	walker->ticks = ticks;
	track_context(walker, run->block.first);
	run->block.count = walker->has_last;
}

/* Whatever needs a second look begins a run of its own. */
static void
extend_run(struct pq_walker *restrict walker, size_t most, uint64_t boundary_ticks,
	   struct pq_run *restrict run)
{
	const uint8_t *last = run->block.first;

	if (run->start_ticks >= boundary_ticks)
		boundary_ticks = UINT64_MAX;
	while (run->block.count < most &&
	       !memcmp(walker->running, run->contexts, sizeof(run->contexts)) &&
	       walker->ticks < boundary_ticks) {
		const uint8_t *report = last + run->block.stride_bytes;
		uint32_t ticks = pq_walker_read_ticks(walker, report);
		uint32_t step = ticks - (uint32_t)walker->ticks;

		if (!ticks || !step || step > walker->safe_ticks ||
		    changes_frequency(walker, last, report))
			break;
		walker->ticks += step;
		track_context(walker, report);
		run->block.count++;
		last = report;
	}
}

bool
pq_walker_step(struct pq_walker *walker, const uint8_t *first, size_t stride_bytes, size_t count,
	       const struct pq_walker_bounds *bounds, struct pq_run *run)
{
	uint64_t ticks = oa_extend_from(MAX(walker->ticks, bounds->floor_ticks),
					pq_walker_read_ticks(walker, first), UINT32_MAX);

	*run = (struct pq_run){
		.block = { pq_walker_get_last(walker), first, 0, stride_bytes },
		.index = walker->span_count,
		.start_ticks = walker->ticks,
		.contexts = { walker->running[PQ_OA_RENDER], walker->running[PQ_OA_COMPUTE] },
	};
	if (!is_valid(walker, first, ticks, bounds->ceiling_ticks)) {
		walker->refused_count++;
		walker->doubted_count = MAX(walker->doubted_count, 2) - 1;
		return false;
	}
	begin_run(walker, ticks, run);
	if (walker->has_last && !run->flags && !run->is_long)
		extend_run(walker, count, bounds->boundary_ticks, run);
	run->end_ticks = walker->ticks;
	walker->span_count += run->block.count;
	walker->has_last = true;
	walker->last ^= 1;
	memcpy(walker->reports[walker->last],
	       first + (pq_run_get_report_count(run) - 1) * stride_bytes,
	       walker->format->size_bytes);
	return true;
}

void
pq_walker_clear_raw(const struct pq_walker *walker, struct oa_raw *raw)
{
	*raw = (struct oa_raw){ 0 };
	for (unsigned int i = 0; i < OA_REPORT_RAW_COUNT; i++)
		raw->reasons[i] = walker->masks[i] ? OA_KNOWN : OA_NOT_MEASURED;
	oa_raw_mark(raw, OA_REPORT_RAW_COUNT, OA_RAW_COUNT, OA_QUERY_ONLY);
}

void
pq_walker_add_run(const struct pq_walker *walker, const struct pq_run *run, struct oa_raw *raw)
{
	const struct oa_gpu *gpu = walker->gpu;
	uint64_t ticks = run->end_ticks - run->start_ticks;
	uint64_t ticks_before = raw->values[OA_RAW_TIME], clocks_before = raw->values[OA_RAW_CLOCK];

	oa_accumulate(&walker->accumulator, &run->block, raw->values);
	raw->values[OA_RAW_TIME] = ticks_before + ticks;
	if (!run->is_long)
		return;

	uint64_t clocks = scale_u64(ticks + 1, gpu->max_frequency_hz, gpu->timestamp_hz);
	if (clocks <= walker->masks[OA_RAW_CLOCK])
		clocks = raw->values[OA_RAW_CLOCK] - clocks_before;
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++) {
		if (walker->masks[i] && clocks > walker->masks[i] / oa_gpu_get_max_rate(gpu, i))
			raw->reasons[i] = MAX(raw->reasons[i], OA_MAY_HAVE_WRAPPED);
	}
}
