/* What works here. Each thing is tried, since kernels and sandboxes differ in what they allow. */
#include <perfquery/stream.h>
#include <unistd.h>

#include "cli/doctor/doctor.h"
#include "perfquery/usage/fdinfo.h"
#include "recorder/install.h"

static void
check_statistics(struct doctor *doctor)
{
	const struct pq_metric_set *set = doctor_find_set(doctor, "PipelineStatistics");
	struct pq_result *result = NULL;

	int ret = set ? doctor_measure(doctor, &set, 1, &result) : -ENOENT;
	if (ret)
		doctor_say_error(doctor, "statistics", ret);
	else
		doctor_say(doctor, "statistics", VERDICT_OK, "timers and pipeline statistics");
	pq_result_destroy(result);
}

static void
check_busy_time(struct doctor *doctor)
{
	struct pq_fdinfo info;

	if (!pq_fdinfo_read("/proc", 0, doctor->device->fd, &info) && info.engine_count)
		doctor_say(doctor, "busy-time", VERDICT_OK,
			   "the busy time of your own processes; root sees everyone's");
	else
		doctor_say(doctor, "busy-time", VERDICT_ABSENT,
			   "the kernel tells no process's busy time: that takes Broadwell or "
			   "later, and Linux 5.19 for i915 or 6.11 for xe");
}

static void
check_queries(struct doctor *doctor, const struct pq_metric_set *set)
{
	struct pq_result *result;
	size_t locked = 0;

	int ret = doctor_measure(doctor, &set, 1, &result);
	if (ret) {
		doctor_say_error(doctor, "queries", ret);
		return;
	}
	for (size_t i = 0; i < set->info.counter_count; i++)
		locked += pq_result_get_value(result, i).reason == OA_NEEDS_PRIVILEGE;
	if (doctor->device->batches_control_oa)
		doctor_say(doctor, "queries", VERDICT_OK,
			   "only A counters, and only in a program that owns its batches: the "
			   "kernel has no i915-perf");
	else
		doctor_say(doctor, "queries", VERDICT_OK,
			   "OA counters of a program's own work (`run`, `stat`), tried with %s",
			   set->info.name);
	if (locked)
		doctor_say(doctor, "global-counters", VERDICT_LOCKED,
			   "%zu of its %zu counters come from the whole GPU's unit, and need what "
			   "whole-gpu needs",
			   locked, set->info.counter_count);
	pq_result_destroy(result);
}

static void
check_stream(struct doctor *doctor, const struct pq_metric_set *set)
{
	const struct pq_stream_options options = { .size = sizeof(options), .set = set };
	struct pq_stream *stream = NULL;

	int ret = pq_stream_open(doctor->device, &options, &stream);
	if (ret)
		doctor_say_error(doctor, "whole-gpu", ret);
	else
		doctor_say(doctor, "whole-gpu", VERDICT_OK,
			   "OA counters of the whole GPU (`stat -a`, `top`, `serve`)");
	pq_stream_close(stream);
}

static bool
survey_gpu(struct doctor *doctor, const char *name)
{
	const struct pq_metric_set *set;

	if (!doctor_open(doctor, name))
		return false;
	if (doctor_find_set(doctor, "RenderBasic"))
		doctor_say(doctor, "sets", VERDICT_OK, "%zu sets",
			   doctor->device->catalog->slots.count);
	else
		doctor_say(doctor, "sets", VERDICT_ABSENT,
			   "this build has only the Core counters for it: configure with "
			   "-Dmesa-source=DIR, a Mesa 26.1 source tree");
	check_statistics(doctor);
	check_busy_time(doctor);
	if (!pq_catalog_get_default_set(doctor->device->catalog, &set)) {
		check_queries(doctor, set);
		check_stream(doctor, set);
	}
	doctor_close(doctor);
	return true;
}

struct round {
	struct doctor *doctor;
	size_t found, usable;
};

static int
visit(void *user, const struct pq_device_address *gpu)
{
	struct round *round = user;
	struct doctor *doctor = round->doctor;

	round->found++;
	doctor->gpu_name = gpu->pci_address;
	if (gpu->is_asleep)
		doctor_say(doctor, "gpu", VERDICT_ASLEEP,
			   "`perfquery-cli doctor --device %s` wakes and examines it",
			   gpu->pci_address);
	round->usable += gpu->is_asleep || survey_gpu(doctor, gpu->pci_address);
	doctor->gpu_name = NULL;
	return 0;
}

static void
check_tracing(struct doctor *doctor)
{
	if (access("/sys/kernel/tracing/instances", W_OK) == 0)
		doctor_say(doctor, "trace-events", VERDICT_OK,
			   "other processes' batches (`record --batches -a`)");
	else if (errno == EACCES)
		doctor_say(doctor, "trace-events", VERDICT_LOCKED,
			   "other processes' batches (`record --batches -a`) need root");
	else
		doctor_say(doctor, "trace-events", VERDICT_ABSENT,
			   "other processes' batches (`record --batches -a`) need `sudo mount -t "
			   "tracefs none /sys/kernel/tracing`");
}

bool
doctor_survey(struct doctor *doctor, const char *name)
{
	struct round round = { doctor };

	if (!name)
		pq_device_for_each(visit, &round);
	if (!round.found)
		round.usable = survey_gpu(doctor, name);
	if (round.usable)
		check_tracing(doctor);
	if (install_find_file(NULL, "src/layer/libperfquery-layer.so", (char[PATH_MAX]){ "" }))
		doctor_say(doctor, "layer", VERDICT_OK,
			   "`run` gives both GL extensions, with the Portable set on any driver");
	else
		doctor_say(doctor, "layer", VERDICT_ABSENT,
			   "`run` needs a build with -Dlayer=enabled");
	return round.usable;
}
