/* The self-test of queries: a batch whose counts are known. */
#include <math.h>

#include "cli/doctor/doctor.h"
#include "perfquery/oa/open.h"

/* Other contexts can get in between, so a disturbed measurement is taken again. */
#define ATTEMPTS 5
#define DISTURBED (PQ_RESULT_PREEMPTED | PQ_RESULT_REPORTS_LOST | PQ_RESULT_SEPARATE_BATCH)

#define MAX_SETS_TRIED 24

enum {
	OUTER,
	COUNTERS,
	INNER,
	NESTED
};

static void
judge_statistics(struct doctor *doctor, struct pq_result *timer)
{
	double vertices = doctor_get_value(timer, "IaVertices");
	double shaded = doctor_get_value(timer, "VsInvocations");

	doctor_judge(doctor, "known-batch", vertices == KNOWN_VERTICES && shaded == 0,
		     "%.0f vertices of %.0f written to the register, %.0f of 0 shaded", vertices,
		     (double)KNOWN_VERTICES, shaded);
}

/* The two timers read the command streamer's clock, just outside and just inside the OA query. */
static void
judge_time(struct doctor *doctor, struct pq_result **results)
{
	double slack_ns = 4.0 * NS_PER_S / (double)doctor->device->command_timestamp_hz;
	double most = doctor_get_value(results[OUTER], "GpuTime");
	double least = doctor_get_value(results[INNER], "GpuTime");
	double time = doctor_get_value(results[COUNTERS], "GpuTime");

	doctor_judge(doctor, "query-time",
		     time > 0 && time >= least - slack_ns && time <= most + slack_ns,
		     "%.0f ns by OA, and %.0f to %.0f ns by the command streamer", time, least,
		     most);
}

static void
judge_counts(struct doctor *doctor, struct pq_result *result)
{
	const struct pq_device_info *info = &doctor->device->info;
	double mhz = doctor_get_value(result, "AvgGpuCoreFrequency") / 1e6;
	double least = (double)info->min_frequency_hz / 1e6,
	       most = (double)info->max_frequency_hz / 1e6;
	double busy = doctor_get_value(result, "GpuBusy");
	size_t index;

	/* The limits in sysfs are those of requests: a GPU may throttle below, or boost above. */
	doctor_judge(doctor, "query-clock", mhz >= least / 4 && mhz <= most * 1.5,
		     "%.0f MHz, with limits of %.0f and %.0f MHz", mhz, least, most);
	if (!pq_metric_set_find_counter(result->set, "GpuBusy", &index))
		doctor_judge(doctor, "query-busy", busy >= 50 && busy <= 102,
			     "%.1f %% busy during its own batch", busy);
}

/* Impossible values have a check of their own, and others' work is no fault of the GPU. */
static void
judge_flags(struct doctor *doctor, struct pq_result *result)
{
	uint32_t unexpected = pq_result_get_flags(result) &
			      ~(USUAL_FLAGS | PQ_RESULT_IMPLAUSIBLE | PQ_RESULT_SHARED_GPU);

	doctor_judge(doctor, "query-flags", !unexpected, "%s", doctor_name_flags(unexpected).text);
}

static void
judge_idle_units(struct doctor *doctor, struct pq_result *result)
{
	double threads = 0;
	size_t counted = 0;

	for (size_t i = 0; i < result->set->info.counter_count; i++) {
		if (strcmp(result->set->counters[i].unit, "threads") == 0 &&
		    !pq_result_get_reason(result, i)) {
			threads += pq_result_get_value(result, i).real;
			counted++;
		}
	}
	if (counted)
		doctor_judge(doctor, "query-idle-units", threads == 0,
			     "%.0f threads on %zu counters, in a batch that starts none", threads,
			     counted);
}

static void
test_timer_alone(struct doctor *doctor, const struct pq_metric_set *timer)
{
	struct pq_result *result = NULL;

	int ret = timer ? doctor_measure(doctor, &timer, 1, &result) : -ENOENT;
	if (ret)
		doctor_say_error(doctor, "known-batch", ret);
	else
		judge_statistics(doctor, result);
	pq_result_destroy(result);
}

static void
test_default_set(struct doctor *doctor, const struct pq_metric_set *timer)
{
	const struct pq_metric_set *sets[NESTED] = { timer, NULL, timer };
	struct pq_result *results[NESTED];
	bool is_done = false;

	int ret = timer ? pq_catalog_get_default_set(doctor->device->catalog, &sets[COUNTERS])
			: -ENOENT;
	for (int attempt = 1; !ret && !is_done; attempt++) {
		ret = doctor_measure(doctor, sets, NESTED, results);
		is_done = !ret && (attempt == ATTEMPTS ||
				   !(pq_result_get_flags(results[COUNTERS]) & DISTURBED));
		if (is_done) {
			judge_time(doctor, results);
			judge_flags(doctor, results[COUNTERS]);
			/* With no set in the kernel, Haswell counts no clock. */
			if (!doctor->device->batches_control_oa)
				judge_counts(doctor, results[COUNTERS]);
			judge_idle_units(doctor, results[COUNTERS]);
		}
		for (size_t i = 0; i < NESTED; i++)
			pq_result_destroy(results[i]);
	}
	if (ret)
		doctor_say_error(doctor, "query-time", ret);
}

static void
test_ratios(struct doctor *doctor, const char *check, const char *set_name)
{
	const struct pq_metric_set *set = doctor_find_set(doctor, set_name);
	struct pq_result *result;

	/* From Gen12 on a query stores B counters one after another, too far apart for ratios. */
	if (!set || doctor->device->gpu.platform.generation->scope == OA_SCOPE_CONTEXT)
		return;
	if (doctor->device->batches_control_oa) {
		doctor_say(doctor, check, VERDICT_ABSENT, "this kernel cannot program B counters");
		return;
	}

	int ret = doctor_measure(doctor, &set, 1, &result);
	if (ret)
		doctor_say_error(doctor, check, ret);
	else
		doctor_judge_ratios(doctor, check, result);
	pq_result_destroy(result);
}

static const char *
find_impossible(struct pq_result *result)
{
	if (!(pq_result_get_flags(result) & PQ_RESULT_IMPLAUSIBLE))
		return NULL;
	for (size_t i = 0; i < result->set->info.counter_count; i++) {
		struct oa_value value = pq_result_get_value(result, i);

		if (value.reason == OA_NEGATIVE ||
		    (result->set->linked.counters.items[i].is_percent &&
		     fabs(value.real - 50) > 50))
			return result->set->counters[i].name;
	}
	return "GpuCoreClocks";
}

/* Appends to @faults if the set gives an impossible value. It leaves the kernel's sets as they
 * were. */
static int
try_set(struct doctor *doctor, const struct pq_metric_set *set, char *faults, size_t size)
{
	struct pq_device *device = doctor->device;
	struct pq_result *result;
	uint64_t id;
	bool was_loaded = !pq_oa_find_config(device, set, &id);

	int ret = doctor_measure(doctor, &set, 1, &result);
	const char *counter = ret ? NULL : find_impossible(result);
	if (counter)
		snprintf(faults + strlen(faults), size - strlen(faults), " %s.%s", set->info.name,
			 counter);
	pq_result_destroy(result);
	if (!was_loaded && !pq_oa_find_config(device, set, &id))
		device->kernel->remove_config(device, id);
	return ret;
}

static void
test_ranges(struct doctor *doctor)
{
	struct pq_catalog *catalog = doctor->device->catalog;
	char faults[600] = "";
	size_t tried = 0;
	int ret = 0;

	for (size_t i = 0; tried < MAX_SETS_TRIED && i < catalog->slots.count; i++) {
		const struct pq_metric_set *set;

		ret = pq_catalog_get_set(catalog, i, &set);
		/* The media engines' sets belong to another OA unit, which takes no queries. */
		if (!ret && (!set->linked.uuid[0] || strstr(set->linked.format, "MPEC")))
			continue;
		if (!ret)
			ret = try_set(doctor, set, faults, sizeof(faults));
		if (ret && ret != -EACCES)
			break;
		tried += !ret;
	}
	if (ret && (ret != -EACCES || !tried))
		doctor_say_error(doctor, "ranges", ret);
	else if (*faults)
		doctor_say(doctor, "ranges", VERDICT_FAILED, "impossible values of%s", faults);
	else
		doctor_say(doctor, "ranges", VERDICT_OK,
			   "percentages and clocks are possible in all %zu sets tried", tried);
}

void
doctor_test_queries(struct doctor *doctor)
{
	const struct pq_metric_set *timer = doctor_find_set(doctor, TIMER_SET);

	test_timer_alone(doctor, timer);
	test_default_set(doctor, timer);
	test_ratios(doctor, "query-ratios", "TestOa");
	test_ratios(doctor, "query-events", EVENTS_SET);
	test_ranges(doctor);
}
