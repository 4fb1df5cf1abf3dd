#include "oa-metrics/span.h"
#include "oa-metrics/wrap.h"
#include "perfquery/recording/reader.h"

/* Over less, the noise of two readings outweighs the drift between the clocks. */
#define MIN_RATE_SPAN_NS (NS_PER_S / 2)
#define MAX_RATE_ERROR 0.05

static uint32_t
report_ticks(const struct pq_runs *runs, const void *report)
{
	return oa_report_get_ticks(runs->accumulator.layout.format, report);
}

/* The register may be 32, 36 or 64 bits wide; the CPU's clock tells how often it has wrapped. */
static void
update_clock(struct pq_reader *reader)
{
	struct pq_runs_clock *clock = &reader->runs.clock;
	uint64_t hz = reader->runs.gpu->timestamp_hz;
	uint64_t low = scale_u64(clock->latest.gpu_ticks, hz, reader->command_timestamp_hz);
	uint64_t span_ns = clock->latest.cpu_ns - clock->cpu_ns;
	uint64_t expected = clock->is_known ? clock->ticks + scale_u64(span_ns, hz, NS_PER_S)
					    : reader->runs.ticks;
	uint64_t ticks = oa_extend_near(expected, low, UINT32_MAX);

	clock->ns_per_tick = (double)NS_PER_S / (double)hz;
	if (clock->is_known && (int64_t)span_ns < 0)
		clock->is_contradicted = true;
	if (clock->is_known && span_ns >= MIN_RATE_SPAN_NS) {
		double rate = (double)(ticks - clock->ticks) * clock->ns_per_tick / (double)span_ns;

		if (rate < 1 - MAX_RATE_ERROR || rate > 1 + MAX_RATE_ERROR)
			clock->is_contradicted = true;
		else
			clock->ns_per_tick /= rate;
	}
	clock->cpu_ns = clock->latest.cpu_ns;
	clock->ticks = ticks;
	clock->is_known = true;
}

void
pq_runs_note_correlation(struct pq_reader *reader, const struct pq_correlation_record *record)
{
	reader->runs.clock.latest = *record;
	reader->runs.clock.count++;
	reader->runs.clock.is_new = true;
	if (reader->runs.gpu)
		update_clock(reader);
}

uint64_t
pq_reader_get_cpu_ns(const struct pq_reader *reader, uint64_t ticks)
{
	const struct pq_runs_clock *clock = &reader->runs.clock;
	double since_ns = (double)(int64_t)(reader->runs.first_ticks + ticks - clock->ticks) *
			  clock->ns_per_tick;

	if (!clock->is_known || clock->is_contradicted || !(since_ns > -1e18 && since_ns < 1e18))
		return 0;
	return clock->cpu_ns + (uint64_t)(int64_t)(since_ns + (since_ns < 0 ? -0.5 : 0.5));
}

static uint32_t
context_after(const struct pq_runs *runs, const uint8_t *report)
{
	return oa_report_get_context(runs->gpu->platform.generation,
				     runs->accumulator.layout.format, report, runs->id_mask,
				     runs->context);
}

static int
next_report(struct pq_reader *reader, const struct pq_run_limits *limits)
{
	const struct pq_record *record;
	int ret;

	while (!(ret = pq_reader_next(reader, &record)) && record->type != PQ_RECORD_SAMPLE) {
		ret = limits->visit ? limits->visit(limits->user, record) : 0;
		if (ret)
			break;
	}
	return ret;
}

static int
find_set(struct pq_reader *reader)
{
	if (!reader->set) {
		reader->igt.is_quiet = reader->warnings->of_set;
		reader->warnings->of_set = true;

		const struct pq_metric_set *set;
		int ret = pq_igt_find_set(reader->context, &reader->igt, &set,
					  &reader->command_timestamp_hz);
		reader->status = ret;
		if (ret)
			return ret;
		reader->set = set;
		reader->catalog = reader->set->catalog;
	}

	const struct oa_gpu *gpu = &reader->set->catalog->sources.gpu;
	if (!gpu->platform.generation || !gpu->timestamp_hz || !gpu->max_frequency_hz)
		reader->status = pq_fail(reader->context, -ENOTSUP,
					 "%s is from an unknown device, PCI id 0x%04x",
					 reader->igt.name, gpu->pci_id);
	return reader->status;
}

int
pq_reader_get_set(struct pq_reader *reader, const struct pq_metric_set **out)
{
	if (!reader->runs.gpu) {
		int ret = next_report(reader, &(struct pq_run_limits){ 0 });

		reader->is_held = !ret;
		if (!ret)
			ret = find_set(reader);
		if (ret)
			return ret;
	}
	*out = reader->set;
	return 0;
}

static int
check_size(struct pq_reader *reader, const struct oa_format *format)
{
	if (reader->record.size_bytes != format->size_bytes)
		reader->status =
			pq_fail(reader->context, -EINVAL,
				"%s is damaged: it has a report of %zu bytes, where %s has %u",
				reader->igt.name, reader->record.size_bytes, format->name,
				format->size_bytes);
	return reader->status;
}

static int
start(struct pq_reader *reader, const struct pq_run_limits *limits)
{
	struct pq_runs *runs = &reader->runs;
	int ret = next_report(reader, limits);

	if (ret || (ret = find_set(reader)))
		return ret;

	const struct oa_gpu *gpu = &reader->set->catalog->sources.gpu;
	const struct oa_format *format = pq_igt_get_format(&reader->igt, gpu);
	uint32_t mask = format->is_media ? 0 : gpu->platform.generation->context_mask;

	ret = check_size(reader, format);
	if (ret)
		return ret;
	runs->gpu = gpu;
	/* The bits below the mask are 0 on hardware; files made otherwise may use them. */
	runs->id_mask = mask ? mask | (mask - 1) : 0;
	/* Correlations are of the render engine's timestamp, and the media unit has another. */
	runs->clock.is_contradicted = format->is_media;
	oa_accumulator_init(&runs->accumulator, format, oa_isa_detect());
	oa_format_get_masks(format, runs->masks);
	runs->safe_ticks = oa_gpu_get_wrap_ticks(gpu);
	memcpy(runs->reports[0], reader->record.data, reader->record.size_bytes);
	/* Room below, for correlations that come before the first report. */
	runs->first_ticks = runs->ticks =
		(UINT64_C(1) << 32) + report_ticks(runs, reader->record.data);
	runs->context = OA_UNKNOWN_CONTEXT;
	runs->context = context_after(runs, reader->record.data);
	runs->follows_loss = false;
	if (runs->clock.count)
		update_clock(reader);
	runs->clock.is_new = false;
	return 0;
}

static bool
changes_frequency(const struct pq_runs *runs, const void *before, const void *report)
{
	return oa_span_changes_frequency(runs->gpu->platform.generation, before, report);
}

/* A gap can outlast a wrap of the timestamp, which only a correlation shows. */
static void
take_first_span(struct pq_runs *runs, const uint8_t *report, struct pq_run *run)
{
	uint64_t ticks = oa_extend_from(runs->ticks, report_ticks(runs, report), UINT32_MAX);

	if (runs->clock.is_new && !runs->clock.is_contradicted) {
		uint64_t correlated = oa_extend_near(runs->clock.ticks, ticks, UINT32_MAX);

		ticks = MAX(ticks, correlated);
	}
	run->is_long = ticks - runs->ticks > runs->safe_ticks;
	if (runs->follows_loss) {
		run->flags |= PQ_RESULT_REPORTS_LOST;
		runs->context = OA_UNKNOWN_CONTEXT;
	}
	if (changes_frequency(runs, run->block.previous, report))
		run->flags |= PQ_RESULT_FREQUENCY_CHANGED;
	runs->ticks = ticks;
	runs->context = context_after(runs, report);
	runs->follows_loss = runs->clock.is_new = false;
}

static void
extend(struct pq_reader *reader, const struct pq_run_limits *limits, struct pq_run *run)
{
	struct pq_runs *runs = &reader->runs;
	size_t stride = run->block.stride_bytes, count = 0;
	size_t available = pq_reader_count_reports(reader, limits->most - 1);
	uint64_t ticks = runs->ticks - runs->first_ticks;
	uint64_t boundary =
		run->start_ticks < limits->boundary_ticks ? limits->boundary_ticks : UINT64_MAX;

	for (const uint8_t *last = run->block.first; count < available; count++, last += stride) {
		uint32_t step = report_ticks(runs, last + stride) - report_ticks(runs, last);

		if (runs->context != run->context || ticks >= boundary || step > runs->safe_ticks ||
		    !step || changes_frequency(runs, last, last + stride))
			break;
		ticks += step;
		runs->context = context_after(runs, last + stride);
	}
	runs->ticks = runs->first_ticks + ticks;
	run->block.count += count;
	reader->at += count * stride;
}

int
pq_reader_next_run(struct pq_reader *reader, const struct pq_run_limits *limits, struct pq_run *run)
{
	struct pq_runs *runs = &reader->runs;
	int ret = runs->gpu ? 0 : start(reader, limits);

	if (ret || (ret = next_report(reader, limits)) ||
	    (ret = check_size(reader, runs->accumulator.layout.format)))
		return ret;

	size_t size = reader->record.size_bytes;
	memcpy(runs->reports[1], runs->reports[0], size);
	*run = (struct pq_run){
		.block = { (uint8_t *)runs->reports[1], reader->record.data, 1,
			   sizeof(struct pq_record_header) + size },
		.index = runs->span_count,
		.start_ticks = runs->ticks - runs->first_ticks,
		.context = runs->context,
	};
	take_first_span(runs, run->block.first, run);
	/* xe-perf-recorder of IGT 2.0 writes the first report of a read in place of the others. */
	if (!reader->is_ours && memcmp(run->block.previous, run->block.first, size) == 0) {
		run->flags |= PQ_RESULT_REPORTS_LOST;
		runs->follows_loss = true;
	}
	if (!run->flags && !run->is_long)
		extend(reader, limits, run);
	run->flags |= reader->flags & PQ_RESULT_SIMULATED;
	run->end_ticks = runs->ticks - runs->first_ticks;
	runs->span_count += run->block.count;
	memcpy(runs->reports[0],
	       run->block.first + (run->block.count - 1) * run->block.stride_bytes, size);
	return 0;
}

void
pq_reader_clear_raw(const struct pq_reader *reader, struct oa_raw *raw)
{
	oa_span_clear_raw(reader->runs.masks, raw);
	if (reader->set->linked.lacks_routing)
		oa_raw_mark(raw, OA_RAW_B, OA_RAW_STAT, OA_NOT_ROUTED);
}

void
pq_reader_add_run(const struct pq_reader *reader, const struct pq_run *run, struct oa_raw *raw)
{
	const struct pq_runs *runs = &reader->runs;
	uint64_t ticks = run->end_ticks - run->start_ticks;
	uint64_t ticks_before = raw->values[OA_RAW_TIME], clocks_before = raw->values[OA_RAW_CLOCK];

	oa_accumulate(&runs->accumulator, &run->block, raw->values);
	raw->values[OA_RAW_TIME] = ticks_before + ticks;
	if (!run->is_long)
		return;

	uint64_t clocks =
		scale_u64(ticks + 1, runs->gpu->max_frequency_hz, runs->gpu->timestamp_hz);
	if (clocks <= runs->masks[OA_RAW_CLOCK])
		clocks = raw->values[OA_RAW_CLOCK] - clocks_before;
	for (unsigned int i = OA_RAW_CLOCK; i < OA_REPORT_RAW_COUNT; i++) {
		if (runs->masks[i] && clocks > runs->masks[i] / oa_gpu_get_max_rate(runs->gpu, i))
			raw->reasons[i] = MAX(raw->reasons[i], OA_MAY_HAVE_WRAPPED);
	}
}

int
pq_reader_next_span(struct pq_reader *reader, const struct pq_reader_span **out)
{
	struct pq_reader_span *span = &reader->runs.span;
	struct pq_run run;
	struct oa_raw raw;

	int ret = pq_reader_next_run(reader, &(struct pq_run_limits){ .most = 1 }, &run);
	if (!ret && !span->result)
		ret = pq_result_create(reader->set, &span->result);
	if (ret)
		return ret;
	pq_reader_clear_raw(reader, &raw);
	pq_reader_add_run(reader, &run, &raw);
	pq_result_set_raw(span->result, &raw, run.flags);
	span->start_ns = scale_u64(run.start_ticks, NS_PER_S, reader->runs.gpu->timestamp_hz);
	span->end_ns = scale_u64(run.end_ticks, NS_PER_S, reader->runs.gpu->timestamp_hz);
	span->cpu_ns = pq_reader_get_cpu_ns(reader, run.start_ticks);
	span->context = run.context;
	*out = span;
	return 0;
}

void
pq_runs_release(struct pq_runs *runs)
{
	pq_result_destroy(runs->span.result);
}
