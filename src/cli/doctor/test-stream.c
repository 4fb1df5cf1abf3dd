/* The self-test of the clocks, and of a stream's reports. */
#include <inttypes.h>
#include <math.h>
#include <poll.h>

#include "cli/doctor/doctor.h"
#include "oa-metrics/wrap.h"
#include "perfquery/stream/clock.h"
#include "perfquery/stream/stream.h"

#define SPAN_MS 300
#define SHORT_SPAN_MS 40
#define PERIOD_NS (5 * NS_PER_MS)

/* Crystals are far better than this, and the nearest wrong frequency is 4 % off. */
#define CLOCK_TOLERANCE 0.01

/* A reading of the GPU's clock, and the CPU times between which it was taken. */
struct reading {
	struct pq_clock_point point;
	uint64_t before_ns, after_ns;
};

struct inspection {
	struct doctor *doctor;
	bool is_recorded;
	uint64_t period_ticks;
	struct oa_sample last;
	uint64_t last_timer_ticks;
	size_t report_count, timer_count, off_beat_count, impossible_count, loss_count;
	unsigned int impossible_raw;
};

static int
read_clocks(struct doctor *doctor, struct reading *reading)
{
	reading->before_ns = monotonic_ns();

	int ret = pq_clock_correlate(doctor->device, &reading->point);
	reading->after_ns = monotonic_ns();
	if (ret)
		return pq_fail(doctor->context, ret, "the kernel does not tell the GPU's time: %s",
			       strerror(-ret));
	pq_writer_add_correlation(doctor->writer, reading->point.cpu_ns,
				  reading->point.command_ticks);
	return 0;
}

/* However busy the machine is, the GPU's span must lie between the CPU's inner and outer one. */
static void
judge_span(struct doctor *doctor, const char *check, double gpu_ns, const struct reading *start,
	   const struct reading *end)
{
	double least = (double)(end->before_ns - start->after_ns);
	double most = (double)(end->after_ns - start->before_ns);

	doctor_judge(doctor, check,
		     gpu_ns >= least * (1 - CLOCK_TOLERANCE) &&
			     gpu_ns <= most * (1 + CLOCK_TOLERANCE),
		     "%.2f ms, while the CPU's clock ran %.2f to %.2f ms", gpu_ns / 1e6,
		     least / 1e6, most / 1e6);
}

static void
test_command_clock(struct doctor *doctor)
{
	struct reading start, end;

	int ret = read_clocks(doctor, &start);
	if (!ret) {
		poll(NULL, 0, SPAN_MS / 3);
		ret = read_clocks(doctor, &end);
	}
	if (ret) {
		doctor_say_error(doctor, "command-clock", ret);
		return;
	}

	uint64_t ticks = (end.point.command_ticks - start.point.command_ticks) & OA_TIMESTAMP_MASK;
	judge_span(doctor, "command-clock",
		   (double)scale_u64(ticks, NS_PER_S, doctor->device->command_timestamp_hz), &start,
		   &end);
}

/* No counter can have grown by more than its most for each clock, at the highest frequency. */
static void
inspect_growth(struct inspection *inspection, const struct oa_sample *sample)
{
	const struct oa_gpu *gpu = &inspection->doctor->device->gpu;
	uint32_t ticks = sample->values[OA_RAW_TIME] - inspection->last.values[OA_RAW_TIME];
	double clocks =
		(ticks + 2.0) / (double)gpu->timestamp_hz * (double)gpu->max_frequency_hz * 1.5;
	uint64_t masks[OA_REPORT_RAW_COUNT];

	oa_format_get_masks(gpu->platform.generation->stream_format, masks);
	for (unsigned int raw = OA_RAW_CLOCK; raw < OA_REPORT_RAW_COUNT; raw++) {
		uint64_t growth = (sample->values[raw] - inspection->last.values[raw]) & masks[raw];

		if ((double)growth > clocks * (double)oa_gpu_get_max_rate(gpu, raw) &&
		    !inspection->impossible_count++)
			inspection->impossible_raw = raw;
	}
}

static void
inspect_beat(struct inspection *inspection, const struct oa_sample *sample)
{
	/* Haswell's reports give no reason, and all come from the timer. */
	if (inspection->doctor->device->gpu.platform.generation->context_mask &&
	    !(sample->header & OA_REPORT_TIMER))
		return;

	double ticks = (uint32_t)(sample->values[OA_RAW_TIME] - inspection->last_timer_ticks);
	if (inspection->timer_count++)
		inspection->off_beat_count +=
			fabs(ticks / (double)inspection->period_ticks - 1) > 0.05;
	inspection->last_timer_ticks = sample->values[OA_RAW_TIME];
}

static int
inspect(void *user, const struct pq_kernel_reports *reports)
{
	struct inspection *inspection = user;
	struct doctor *doctor = inspection->doctor;

	inspection->loss_count += reports->lost;
	for (size_t i = 0; i < reports->count; i++) {
		struct oa_sample sample;

		oa_report_decode(doctor->device->gpu.platform.generation->stream_format,
				 reports->first + i * reports->stride_bytes, &sample);
		if (inspection->report_count++)
			inspect_growth(inspection, &sample);
		inspect_beat(inspection, &sample);
		inspection->last = sample;
	}
	/* A failure to write is told when the recording is finished. */
	if (inspection->is_recorded)
		pq_writer_add_reports(doctor->writer, reports->first, reports->count,
				      reports->stride_bytes, reports->lost);
	return 0;
}

static void
judge_reports(struct doctor *doctor, const struct inspection *inspection, struct pq_result *result)
{
	double mhz = doctor_get_value(result, "AvgGpuCoreFrequency") / 1e6;
	double most = (double)doctor->device->info.max_frequency_hz / 1e6;

	/* Hardware skips a report now and then, so a few may be off the beat. */
	doctor_judge(doctor, "stream-period",
		     inspection->timer_count > 10 &&
			     inspection->off_beat_count * 10 <= inspection->timer_count,
		     "%zu timer reports, %zu not %" PRIu64 " ticks after the last, %zu losses",
		     inspection->timer_count, inspection->off_beat_count, inspection->period_ticks,
		     inspection->loss_count);
	if (inspection->impossible_count)
		doctor_say(
			doctor, "stream-layout", VERDICT_FAILED,
			"%zu fields grew faster than the hardware can count, first raw counter %u",
			inspection->impossible_count, inspection->impossible_raw);
	else
		doctor_say(doctor, "stream-layout", VERDICT_OK,
			   "every field of %zu reports grew at a possible rate",
			   inspection->report_count);
	doctor_judge(doctor, "stream-values",
		     mhz > 0 && !(pq_result_get_flags(result) & PQ_RESULT_IMPLAUSIBLE),
		     "%.0f MHz of at most %.0f, and %s", mhz, most,
		     pq_result_get_flags(result) & PQ_RESULT_IMPLAUSIBLE ? "an impossible value"
									 : "no impossible value");
}

/* Samples the set of @result. The stream's first report lies within @start, its last in @end. */
static int
sample(struct inspection *inspection, int span_ms, struct pq_result *result, struct reading *start,
       struct reading *end)
{
	struct pq_device *device = inspection->doctor->device;
	const struct pq_stream_options options = { sizeof(options), result->set, PERIOD_NS };
	struct pq_stream *stream;

	int ret = pq_stream_open(device, &options, &stream);
	if (ret)
		return ret;
	inspection->period_ticks =
		scale_u64(pq_stream_get_period_ns(stream) + 1, device->gpu.timestamp_hz, NS_PER_S);
	pq_stream_set_tap(stream, inspect, inspection);

	/* Opening takes long, so the span starts at a later report. */
	start->before_ns = monotonic_ns();
	ret = pq_stream_sync(stream);
	start->after_ns = monotonic_ns();
	pq_stream_read(stream, result);
	poll(NULL, 0, ret ? 0 : span_ms);
	end->before_ns = monotonic_ns();
	ret = pq_stream_sync(stream);
	end->after_ns = monotonic_ns();
	pq_stream_read(stream, result);
	pq_stream_close(stream);
	return ret;
}

static void
test_set(struct doctor *doctor, const struct pq_metric_set *set, bool is_recorded,
	 const char *ratio_check)
{
	struct inspection inspection = { .doctor = doctor, .is_recorded = is_recorded };
	struct pq_result *result = NULL;
	struct reading start, end;

	int ret = pq_result_create(set, &result);
	if (!ret)
		ret = sample(&inspection, is_recorded ? SPAN_MS : SHORT_SPAN_MS, result, &start,
			     &end);
	if (ret)
		doctor_say_error(doctor, is_recorded ? "stream-clock" : ratio_check, ret);
	if (!ret && is_recorded) {
		judge_span(doctor, "stream-clock", doctor_get_value(result, "GpuTime"), &start,
			   &end);
		judge_reports(doctor, &inspection, result);
	}
	if (!ret && ratio_check)
		doctor_judge_ratios(doctor, ratio_check, result);
	pq_result_destroy(result);
}

void
doctor_test_stream(struct doctor *doctor, const struct pq_metric_set *recorded)
{
	const struct pq_metric_set *events = doctor_find_set(doctor, EVENTS_SET);
	/* Panther Lake's TestOa has no B counters. */
	bool has_ratios =
		recorded == doctor_find_set(doctor, "TestOa") && recorded->linked.reads[OA_RAW_B];
	struct reading last;

	test_command_clock(doctor);
	test_set(doctor, recorded, true, has_ratios ? "stream-ratios" : NULL);
	read_clocks(doctor, &last);
	if (events)
		test_set(doctor, events, false, "stream-events");
}
