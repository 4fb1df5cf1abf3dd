/*
 * The self-test of Xe2's counters, with an event that fires in every cycle in every Xe core. IGT's
 * pec_sanity_check() holds it against hardware, but only from one timer report to the next.
 */
#include <inttypes.h>
#include <math.h>
#include <poll.h>

#include "cli/doctor/probe.h"
#include "perfquery/stream/stream.h"

#define MI_LOAD_REGISTER_IMM 0x11000001
#define OAG_MMIO_TRIGGER 0xdb1c

#define PEC_SELECTOR(n) (0x13000 + 8 * (n))
#define EVERY_CYCLE 0x3e00
#define OF_CORE(n) (1u << 16 | (n) << 20)
#define ALL_CORES_PEC 2

/* Where Intel's own test sets count the first cores. */
static const unsigned int core_pecs[] = { 3, 4, 5, 6, 21, 22, 23, 24 };

#define BATCHES 8
#define TIMER_SPAN_MS 20
#define TOLERANCE 0.1 /* IGT's */

/* A batch of a millisecond is then 1 % off. */
#define MOST_SKEW_NS 10000

#define MOST_SAMPLES_KEPT 48

struct inspection {
	const struct oa_gpu *gpu;
	struct oa_sample first_timer, last_timer, last;
	size_t timer_count, mixed_count;
	double worst_skew_clocks;
	char samples[MOST_SAMPLES_KEPT * 64];
	size_t sample_count;
};

void
doctor_write_cores_set(FILE *xml)
{
	fprintf(xml,
		"<set symbol_name='" CORES_SET "' chipset='xe2 xe3' extends='Clocks'>"
		"<counter symbol_name='AllCores' data_type='uint64' units='cycles' "
		"equation='PEC %d READ $XeCoreTotalCount UDIV'/>",
		ALL_CORES_PEC);
	for (unsigned int i = 0; i < ARRAY_SIZE(core_pecs); i++)
		fprintf(xml,
			"<counter symbol_name='Core%u' data_type='uint64' units='cycles' "
			"availability='$GtXeCore%u' equation='PEC %u READ'/>",
			i, i, core_pecs[i]);
	fputs("<register_config type='OA'>", xml);
	for (unsigned int i = 0; i <= ARRAY_SIZE(core_pecs); i++) {
		unsigned int selector = PEC_SELECTOR(i ? core_pecs[i - 1] : ALL_CORES_PEC);

		fprintf(xml,
			"<register address='0x%x' value='0x%x'/><register address='0x%x' "
			"value='0x0'/>",
			selector, EVERY_CYCLE | (i ? OF_CORE(i - 1) : 0), selector + 4);
	}
	fputs("</register_config></set>", xml);
}

/* Cores may sleep for some of the cycles, so the rate is that between timer reports. */
static void
compare_kinds(struct inspection *inspection, const struct oa_sample *sample)
{
	const uint64_t *first = inspection->first_timer.values,
		       *timer = inspection->last_timer.values;
	const uint64_t *before = inspection->last.values, *after = sample->values;
	const size_t pec = OA_RAW_A + ALL_CORES_PEC;
	double rate = (double)(timer[pec] - first[pec]) /
		      (double)(timer[OA_RAW_CLOCK] - first[OA_RAW_CLOCK]);
	double skew = (double)(int64_t)(after[pec] - before[pec]) / rate -
		      (double)(int64_t)(after[OA_RAW_CLOCK] - before[OA_RAW_CLOCK]);
	size_t length = strlen(inspection->samples);

	inspection->mixed_count++;
	inspection->worst_skew_clocks = fmax(inspection->worst_skew_clocks, fabs(skew));
	if (inspection->sample_count++ < MOST_SAMPLES_KEPT)
		snprintf(inspection->samples + length, sizeof(inspection->samples) - length,
			 "%s%08x>%08x:%" PRId64 ":%" PRId64, length ? " " : "",
			 inspection->last.header, sample->header,
			 (int64_t)(after[OA_RAW_CLOCK] - before[OA_RAW_CLOCK]),
			 (int64_t)(after[pec] - before[pec]));
}

static int
inspect(void *user, const struct pq_kernel_reports *reports)
{
	struct inspection *inspection = user;

	for (size_t i = 0; i < reports->count; i++) {
		struct oa_sample sample;

		oa_report_decode(inspection->gpu->platform.generation->stream_format,
				 reports->first + i * reports->stride_bytes, &sample);
		if (inspection->timer_count > 1 &&
		    !(sample.header & inspection->last.header & OA_REPORT_TIMER))
			compare_kinds(inspection, &sample);
		inspection->last = sample;
		if (!(sample.header & OA_REPORT_TIMER))
			continue;
		if (!inspection->timer_count++)
			inspection->first_timer = sample;
		inspection->last_timer = sample;
	}
	return 0;
}

/* Each batch makes two switch reports, and asks for a report between them. */
static int
run_batches(struct pq_device *device)
{
	const uint32_t trigger[] = { MI_LOAD_REGISTER_IMM, OAG_MMIO_TRIGGER, 1 };
	struct probe probe;

	int ret = probe_open(device, false, &probe);
	for (int i = 0; !ret && i < BATCHES; i++) {
		ret = pq_batch_emit(probe.batch, trigger, ARRAY_SIZE(trigger));
		ret = ret ? ret : probe_bracket(&probe, 0);
		poll(NULL, 0, 2);
	}
	probe_close(&probe);
	return ret;
}

static int
sample(struct pq_device *device, const struct pq_metric_set *set, struct inspection *inspection)
{
	const struct pq_stream_options options = { sizeof(options), set };
	struct pq_stream *stream = NULL;

	int ret = pq_stream_open(device, &options, &stream);
	ret = ret ? ret : pq_stream_set_tap(stream, inspect, inspection);
	poll(NULL, 0, ret ? 0 : TIMER_SPAN_MS);
	ret = ret ? ret : run_batches(device);
	ret = ret ? ret : pq_stream_sync(stream);
	pq_stream_close(stream);
	return ret;
}

static void
judge_cores(struct doctor *doctor, const struct inspection *inspection, struct pq_result *result)
{
	struct oa_raw raw = { 0 };
	char measured[256] = "";

	for (size_t i = 0; i < OA_REPORT_RAW_COUNT; i++)
		raw.values[i] =
			inspection->last_timer.values[i] - inspection->first_timer.values[i];
	pq_result_set_raw(result, &raw, 0);

	bool holds = true;
	for (size_t i = 0; i < result->set->info.counter_count; i++) {
		const char *name = result->set->counters[i].name;
		double share = doctor_get_value(result, name) / (double)raw.values[OA_RAW_CLOCK];

		if (strcmp(name, "AllCores") != 0 && strncmp(name, "Core", 4) != 0)
			continue;
		holds = holds && fabs(share - 1) <= TOLERANCE;
		snprintf(measured + strlen(measured), sizeof(measured) - strlen(measured), " %.3g",
			 share);
	}
	doctor_judge(doctor, "stream-cores", holds,
		     "events per clock, of the mean Xe core and then of each:%s%s", measured,
		     holds ? "" : "; they should all be 1");
}

static void
judge_kinds(struct doctor *doctor, const struct inspection *inspection, struct pq_result *result)
{
	double skew_ns = inspection->worst_skew_clocks * NS_PER_S /
			 doctor_get_value(result, "AvgGpuCoreFrequency");

	doctor_judge(
		doctor, "mixed-reports",
		inspection->mixed_count >= BATCHES && skew_ns <= MOST_SKEW_NS,
		"that event and the clock are at most %.0f cycles (%.1f us) apart, in %zu spans "
		"that end at a switch or trigger report",
		inspection->worst_skew_clocks, skew_ns / 1e3, inspection->mixed_count);
	pq_writer_add_fact(doctor->writer, "mixed-reports-spans", inspection->samples);
}

void
doctor_test_cores(struct doctor *doctor)
{
	const struct pq_metric_set *set = doctor_find_set(doctor, CORES_SET);
	struct inspection inspection = { &doctor->device->gpu };
	struct pq_result *result = NULL;

	if (!set)
		return;

	int ret = pq_result_create(set, &result);
	ret = ret ? ret : sample(doctor->device, set, &inspection);
	if (ret) {
		doctor_say_error(doctor, "stream-cores", ret);
	} else {
		judge_cores(doctor, &inspection, result);
		judge_kinds(doctor, &inspection, result);
	}
	pq_result_destroy(result);
}
