/* OA counters: through the extension if that is ours, else from a stream of the whole GPU. */
#include <perfquery/stream.h>

#include "perfquery/plan/plan.h"
#include "perfquery/result-private.h"
#include "perfquery/telemetry/telemetry.h"

#define INTERVALS 512

struct interval {
	uint64_t start_ns, end_ns;
	struct oa_raw raw;
	uint32_t flags;
};

struct stream_source {
	struct pq_counter_source base;
	struct pq_device *device;
	struct pq_stream *stream;
	struct pq_result *result;
	struct interval intervals[INTERVALS];
	uint64_t interval_count, last_ns;
	size_t count;
	size_t indexes[];
};

static void
sample(struct pq_counter_source *base)
{
	struct stream_source *source = (struct stream_source *)base;
	uint64_t now_ns = monotonic_ns();

	/* Once the stream has ended, no interval covers a frame, so its values stay unknown. */
	if (pq_stream_sync(source->stream) || pq_stream_read(source->stream, source->result))
		return;
	source->intervals[source->interval_count++ % INTERVALS] =
		(struct interval){ source->last_ns, now_ns, source->result->raw,
				   source->result->flags };
	source->last_ns = now_ns;
}

/* What the GPU did while the CPU was in the frame, taken as even within each interval. */
static void
attribute(struct pq_counter_source *base, const struct pq_frame *frame, struct pq_measure *values)
{
	struct stream_source *source = (struct stream_source *)base;
	uint64_t end_ns = frame->start_ns + frame->cpu_ns;
	uint64_t covered_ns = 0;
	struct oa_raw total = { 0 };
	uint32_t flags = 0;

	for (uint64_t i = source->interval_count; i && source->interval_count - i < INTERVALS;
	     i--) {
		const struct interval *interval = &source->intervals[(i - 1) % INTERVALS];
		uint64_t from_ns = MAX(interval->start_ns, frame->start_ns),
			 to_ns = MIN(interval->end_ns, end_ns);

		if (interval->end_ns <= frame->start_ns)
			break;
		if (to_ns <= from_ns)
			continue;

		struct oa_raw part = interval->raw;
		double share =
			(double)(to_ns - from_ns) / (double)(interval->end_ns - interval->start_ns);
		/* NOLINTBEGIN(bugprone-incorrect-roundings): never negative */
		for (size_t raw = 0; raw < OA_RAW_COUNT; raw++)
			part.values[raw] = (uint64_t)((double)part.values[raw] * share + 0.5);
		/* NOLINTEND(bugprone-incorrect-roundings) */
		oa_raw_add(&total, &part);
		flags |= interval->flags;
		covered_ns += to_ns - from_ns;
	}
	if (covered_ns < frame->cpu_ns)
		return;
	pq_result_set_raw(source->result, &total, flags);
	pq_measures_from_result(source->indexes, source->count, source->result, PQ_SOURCE_OA_STREAM,
				PQ_RESULT_SHARED_GPU | PQ_RESULT_ESTIMATED, values);
}

static void
destroy(struct pq_counter_source *base)
{
	struct stream_source *source = (struct stream_source *)base;

	pq_result_destroy(source->result);
	pq_stream_close(source->stream);
	pq_device_close(source->device);
	free(source);
}

/* NULL, logged, unless one set has all the counters. */
static const struct pq_metric_set *
choose_set(struct pq_telemetry *telemetry, struct pq_device *device, enum pq_plan_use use)
{
	const struct pq_metric_set *set = NULL;
	struct pq_plan *plan;

	if (!pq_plan_create_for(pq_device_get_catalog(device), telemetry->options.counters,
				telemetry->counter_count, use, &plan))
		pq_plan_take_only_set(plan, &set);
	return set;
}

struct pq_counter_source *
pq_counter_source_create_oa(struct pq_telemetry *telemetry)
{
	struct stream_source *source =
		calloc(1, sizeof(*source) + telemetry->counter_count * sizeof(size_t));

	if (!source)
		return NULL;
	source->base = (struct pq_counter_source){ .sample = sample,
						   .attribute = attribute,
						   .destroy = destroy };
	source->count = telemetry->counter_count;

	const struct pq_metric_set *set =
		pq_device_open(telemetry->context, NULL, &source->device)
			? NULL
			: choose_set(telemetry, source->device, PQ_PLAN_QUERIES);
	struct pq_counter_source *exact =
		set ? pq_counter_source_create_extension(telemetry, source->device, set) : NULL;
	if (exact)
		source->device = NULL;
	else if (set)
		set = choose_set(telemetry, source->device, PQ_PLAN_STREAM);

	const struct pq_stream_options options = { .size = sizeof(options), .set = set };
	if (set && !exact && pq_telemetry_locate_counters(telemetry, set, source->indexes) &&
	    pq_result_create(set, &source->result) == 0 &&
	    pq_stream_open(source->device, &options, &source->stream) == 0) {
		source->base.set = set;
		source->last_ns = monotonic_ns();
		return &source->base;
	}
	destroy(&source->base);
	return exact;
}
