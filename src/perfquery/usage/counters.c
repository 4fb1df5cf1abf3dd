/* The monitor's OA counters. A GPU is open only while they are wanted and unclaimed. */
#include <math.h>
#include <unistd.h>

#include "perfquery/plan/plan.h"
#include "perfquery/result-private.h"
#include "perfquery/usage/monitor.h"
#include "util/name-list.h"

#define SAMPLES_BETWEEN_TRIES 5
#define REPORTS_PER_INTERVAL 50

#define set_reason(counters, ...)                                                                  \
	snprintf((counters)->reason, sizeof((counters)->reason), __VA_ARGS__)

/* The stream goes first: a claimant opens its own as soon as the loan has ended. */
static void
give_back_unit(struct pq_monitor_counters *counters)
{
	pq_stream_close(counters->stream);
	counters->stream = NULL;
	if (counters->loan_fd >= 0)
		close(counters->loan_fd);
	counters->loan_fd = -1;
}

static void
close_gpu(struct pq_monitor_counters *counters)
{
	give_back_unit(counters);
	pq_result_destroy(counters->result);
	pq_device_close(counters->device);
	counters->result = NULL;
	counters->device = NULL;
	counters->is_measured = false;
}

void
pq_monitor_change_set(struct pq_monitor *monitor, struct pq_monitor_gpu *gpu,
		      const struct pq_metric_set *set)
{
	close_gpu(&gpu->counters);
	gpu->counters.wanted = set;
	gpu->counters.samples_to_retry = 0;
	gpu->counters.is_kept_out = false;
	gpu->counters.claimant = (struct pq_process){ 0 };
	gpu->average_hz = NAN;
	set_reason(&gpu->counters, "%s",
		   set ? "waiting for a whole interval"
		   : gpu->counters.catalog
			   ? "OA counters are off"
			   : "this release of perfquery knows no OA counters for this GPU");
}

bool
pq_monitor_is_chosen(const struct pq_metric_set *set, size_t index, const char *counters)
{
	size_t found;

	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&counters, name);) {
		if (!pq_metric_set_find_counter(set, name, &found) && found == index)
			return true;
	}
	return !counters;
}

static bool
has_all(const struct pq_metric_set *set, const char *counters)
{
	size_t index;

	for (char name[NAME_LIST_NAME_BYTES]; name_list_next(&counters, name);) {
		if (pq_metric_set_find_counter(set, name, &index))
			return false;
	}
	return set->linked.uuid[0];
}

static int
find_set(struct pq_catalog *catalog, const char *name, const char *counters,
	 const struct pq_metric_set **set)
{
	int ret = name ? pq_catalog_find_set(catalog, name, set)
		       : pq_catalog_get_default_set(catalog, set);

	if (!ret && !name && counters && !has_all(*set, counters))
		ret = pq_plan_find_only_set(catalog, counters, PQ_PLAN_STREAM, set);
	if (ret || has_all(*set, counters))
		return ret;
	return pq_fail(catalog->context, -ENOENT, "set %s %s", (*set)->info.name,
		       (*set)->linked.uuid[0] ? "lacks some of these counters"
					      : "cannot be sampled for the whole GPU");
}

int
pq_monitor_choose_set(struct pq_monitor *monitor, const char *set_name, const char *counters)
{
	bool is_found = false;

	snprintf(monitor->message, sizeof(monitor->message),
		 "this release of perfquery knows no OA counters for this GPU");
	array_for_each(gpu, &monitor->gpus) {
		const struct pq_metric_set *set;

		if (!gpu->counters.catalog)
			continue;

		int ret = find_set(gpu->counters.catalog, set_name, counters, &set);
		pq_monitor_change_set(monitor, gpu, ret ? NULL : set);
		if (ret)
			set_reason(&gpu->counters, "%s", monitor->message);
		is_found |= !ret;
	}
	return is_found || (!set_name && !counters) ? 0 : -ENOENT;
}

/* Returns whether the unit is claimed. */
static bool
give_way(struct pq_monitor_gpu *gpu)
{
	if (!pq_oa_list_processes(gpu->card_folder, PQ_OA_CLAIMANT, &gpu->counters.claimant, 1))
		return false;
	give_back_unit(&gpu->counters);
	return true;
}

void
pq_monitor_drain_counters(struct pq_monitor_gpu *gpu)
{
	/* An error stays with the stream, for the next sample to find. */
	if (gpu->counters.stream && !give_way(gpu))
		pq_stream_drain(gpu->counters.stream);
}

static int
open_gpu(struct pq_monitor *monitor, struct pq_monitor_gpu *gpu)
{
	struct pq_monitor_counters *counters = &gpu->counters;
	struct pq_stream_options options = {
		.size = sizeof(options),
		.period_ns = MAX(monitor->interval_ns / REPORTS_PER_INTERVAL, NS_PER_MS)
	};

	close_gpu(counters);
	counters->loan_fd = pq_oa_borrow(gpu->card_folder);
	if (give_way(gpu))
		return 0;

	struct pq_device *device;
	int ret = pq_device_open(monitor->context, gpu->pci_address, &device);
	if (ret)
		return ret;
	counters->device = device;
	ret = pq_catalog_find_set(device->catalog, counters->wanted->info.name, &options.set);
	if (!ret)
		ret = pq_result_create(options.set, &counters->result);
	return ret ? ret : pq_stream_open(counters->device, &options, &counters->stream);
}

const char *
pq_monitor_get_counter(const struct pq_monitor_gpu *gpu, const char *name, size_t *result_index)
{
	const struct pq_monitor_counters *counters = &gpu->counters;

	if (!counters->is_measured)
		return counters->reason;
	if (pq_metric_set_find_counter(counters->result->set, name, result_index))
		return "this GPU lacks the unit that it counts";
	return pq_result_get_reason(counters->result, *result_index);
}

static int
read_interval(struct pq_monitor_gpu *gpu)
{
	struct pq_monitor_counters *counters = &gpu->counters;
	size_t index;

	int ret = pq_stream_drain(counters->stream);
	if (!ret)
		ret = pq_stream_read(counters->stream, counters->result);
	counters->is_measured = !ret && counters->result->raw.values[OA_RAW_TIME];
	if (!counters->is_measured)
		set_reason(counters, "the GPU gave no sample in this interval");
	if (!pq_monitor_get_counter(gpu, "AvgGpuCoreFrequency", &index))
		pq_result_get_double(counters->result, index, &gpu->average_hz);
	return ret;
}

static void
fail(struct pq_monitor *monitor, struct pq_monitor_counters *counters)
{
	close_gpu(counters);
	counters->samples_to_retry = SAMPLES_BETWEEN_TRIES - 1;
	counters->has_gap = counters->is_kept_out = true;
	counters->claimant = (struct pq_process){ 0 };
	set_reason(counters, "%s", monitor->message);
}

/* An interval of which the stream missed a part has no values, however short that part was. */
static void
start_counting(struct pq_monitor *monitor, struct pq_monitor_gpu *gpu)
{
	struct pq_monitor_counters *counters = &gpu->counters;

	int ret = open_gpu(monitor, gpu);
	counters->is_kept_out = *counters->claimant.label;
	if (ret)
		fail(monitor, counters);
	else if (counters->is_kept_out)
		set_reason(counters, "gave the OA unit to %s", counters->claimant.label);
	else
		set_reason(counters, "waiting for a whole interval");
}

void
pq_monitor_sample_counters(struct pq_monitor *monitor, struct pq_monitor_gpu *gpu)
{
	struct pq_monitor_counters *counters = &gpu->counters;

	gpu->average_hz = NAN;
	if (!counters->wanted)
		return;
	counters->has_gap = !gpu->is_asleep && !counters->stream;
	if (gpu->is_asleep) {
		pq_monitor_change_set(monitor, gpu, counters->wanted);
		set_reason(counters, "the GPU is asleep");
	} else if (counters->stream) {
		counters->is_kept_out = false;
		if (read_interval(gpu))
			fail(monitor, counters);
	} else if (counters->samples_to_retry) {
		counters->samples_to_retry--;
	} else {
		start_counting(monitor, gpu);
	}
	if (!counters->stream)
		return;
	counters->claimant = (struct pq_process){ 0 };

	/* A monitor that is behind with its samples never gets to drain. */
	give_way(gpu);
}
