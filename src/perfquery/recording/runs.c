/* Gives a recording's OA reports to the walker, with what its correlations tell of them. */
#include "oa-metrics/wrap.h"
#include "perfquery/recording/reader.h"

/* Over less, the noise of two readings outweighs the drift between the clocks. */
#define MIN_RATE_SPAN_NS (NS_PER_S / 2)
#define MAX_RATE_ERROR 0.05

/* The register may be 32, 36 or 64 bits wide; the CPU's clock tells how often it has wrapped. */
static void
update_clock(struct pq_reader *reader)
{
	struct pq_runs_clock *clock = &reader->runs.clock;
	uint64_t hz = reader->runs.walker.gpu->timestamp_hz;
	uint64_t low = scale_u64(clock->latest.gpu_ticks, hz, reader->command_timestamp_hz);
	uint64_t span_ns = clock->latest.cpu_ns - clock->cpu_ns;
	uint64_t expected = clock->is_known ? clock->ticks + scale_u64(span_ns, hz, NS_PER_S)
					    : reader->runs.walker.ticks;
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
	if (reader->runs.walker.has_last)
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
	if (!reader->runs.walker.gpu) {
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
start(struct pq_reader *reader)
{
	struct pq_walker *walker = &reader->runs.walker;
	int ret = find_set(reader);

	if (ret)
		return ret;

	/* Only our recorder states its period, which it keeps short enough. */
	const struct oa_gpu *gpu = &reader->set->catalog->sources.gpu;
	pq_walker_init(walker, gpu, pq_igt_get_format(&reader->igt, gpu),
		       pq_reader_get_fact(reader, "period_ns"));
	/* The bits below the mask are 0 on hardware; files made otherwise may use them. */
	walker->id_mask |= walker->id_mask ? walker->id_mask - 1 : 0;
	/* Correlations are of the render engine's timestamp, and the media unit has another. */
	reader->runs.clock.is_contradicted = walker->format->is_media;
	return 0;
}

/* Whether the report just lent leaps ahead, while one soon after it goes on from the last. */
static bool
is_out_of_line(const struct pq_reader *reader)
{
	const struct pq_walker *walker = &reader->runs.walker;
	const uint8_t *report = reader->record.data;

	for (size_t i = 0; report && i <= PQ_WALKER_MAX_REFUSED;
	     report = pq_reader_peek_report(reader, i++)) {
		if (pq_walker_read_ticks(walker, report) - (uint32_t)walker->ticks <=
		    walker->safe_ticks)
			return i > 0;
	}
	return false;
}

/*
 * A gap can outlast a wrap of the timestamp, which only a correlation shows. With no sign of a gap,
 * a step of over half a wrap is one backwards.
 */
static void
find_bounds(const struct pq_reader *reader, struct pq_walker_bounds *bounds)
{
	const struct pq_runs *runs = &reader->runs;
	const struct pq_walker *walker = &runs->walker;
	uint64_t known_ticks =
		runs->clock.is_known && !runs->clock.is_contradicted ? runs->clock.ticks : 0;

	/* Room below, for correlations that come before the first report. */
	bounds->floor_ticks = !walker->has_last			  ? UINT64_C(1) << 32
			      : runs->clock.is_new && known_ticks ? known_ticks - UINT32_MAX / 2
								  : 0;
	bounds->ceiling_ticks = is_out_of_line(reader) ? 0
				: runs->follows_loss || runs->follows_pause
					? UINT64_MAX
					: MAX(walker->ticks, known_ticks) + UINT32_MAX / 2;
}

static void
walk(struct pq_reader *reader, const struct pq_run_limits *limits, struct pq_run *run)
{
	struct pq_runs *runs = &reader->runs;
	size_t stride = sizeof(struct pq_record_header) + reader->record.size_bytes;
	struct pq_walker_bounds bounds = {
		.boundary_ticks = runs->first_ticks + MIN(limits->boundary_ticks, INT64_MAX),
	};

	find_bounds(reader, &bounds);
	if ((runs->follows_loss || runs->follows_pause) && runs->walker.has_last)
		pq_walker_note_loss(&runs->walker, 0);
	if (!pq_walker_step(&runs->walker, reader->record.data, stride,
			    1 + pq_reader_count_reports(reader, limits->most - 1), &bounds, run)) {
		reader->flags |= PQ_RESULT_REPORTS_LOST;
		return;
	}
	reader->at += (pq_run_get_report_count(run) - 1) * stride;
	if (!run->block.count) {
		runs->first_ticks = run->end_ticks;
		if (runs->clock.count)
			update_clock(reader);
	}
	/* As a gap, it is a run of its own, and has made the walker forget who runs. */
	if (runs->follows_pause) {
		runs->walker.span_count -= run->block.count;
		run->block.count = 0;
	}
	runs->follows_loss = runs->follows_pause = runs->clock.is_new = false;
	run->start_ticks -= runs->first_ticks;
	run->end_ticks -= runs->first_ticks;
	run->flags |= reader->flags & (PQ_RESULT_SIMULATED | PQ_RESULT_IMPLAUSIBLE);
}

int
pq_reader_next_run(struct pq_reader *reader, const struct pq_run_limits *limits, struct pq_run *run)
{
	do {
		int ret = next_report(reader, limits);

		if (ret || (!reader->runs.walker.gpu && (ret = start(reader))) ||
		    (ret = check_size(reader, reader->runs.walker.format)))
			return ret;
		walk(reader, limits, run);
	} while (!run->block.count);
	return 0;
}

void
pq_reader_clear_raw(const struct pq_reader *reader, struct oa_raw *raw)
{
	pq_walker_clear_raw(&reader->runs.walker, raw);
	if (reader->set->linked.lacks_routing)
		oa_raw_mark(raw, OA_RAW_B, OA_RAW_STAT, OA_NOT_ROUTED);
}

void
pq_reader_add_run(const struct pq_reader *reader, const struct pq_run *run, struct oa_raw *raw)
{
	pq_walker_add_run(&reader->runs.walker, run, raw);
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
	span->start_ns =
		scale_u64(run.start_ticks, NS_PER_S, reader->runs.walker.gpu->timestamp_hz);
	span->end_ns = scale_u64(run.end_ticks, NS_PER_S, reader->runs.walker.gpu->timestamp_hz);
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
