/* The known batch, and what the checks on its results share. */
#include <math.h>

#include "cli/doctor/doctor.h"

#define MI_LOAD_REGISTER_IMM 0x11000000
#define PIPE_CONTROL 0x7a000000
#define STALL_FLAGS (1u << 20 | 1u << 1) /* command streamer, and scoreboard */
#define IA_VERTICES_COUNT 0x2310

/* Enough to dwarf the snapshots around them, and few enough to share one batch with those. */
#define STALLS 1500

const struct pq_metric_set *
doctor_find_set(struct doctor *doctor, const char *name)
{
	const struct pq_metric_set *set;

	return pq_catalog_find_set(doctor->device->catalog, name, &set) ? NULL : set;
}

double
doctor_get_value(struct pq_result *result, const char *counter)
{
	double value = NAN;
	size_t index;

	if (!pq_metric_set_find_counter(result->set, counter, &index))
		pq_result_get_double(result, index, &value);
	return value;
}

struct flag_names
doctor_name_flags(uint32_t unexpected)
{
	struct flag_names names = { "no unexpected flag" };
	size_t length = 0;

	for (uint32_t flag = 1; flag && length < sizeof(names.text); flag <<= 1) {
		if (unexpected & flag)
			length +=
				snprintf(names.text + length, sizeof(names.text) - length, "%s %s",
					 length ? "," : "flagged", pq_result_flag_get_name(flag));
	}
	return names;
}

void
doctor_judge_ratios(struct doctor *doctor, const char *check, struct pq_result *result)
{
	/* Intel's shares are those that IGT's perf test holds against hardware. */
	static const double intels[] = { 0, 1, 1, 1 / 2., 1 / 3., 1 / 3., 1 / 6., 2 / 3. };
	static const double ours[] = { 1, 0, 1 / 2. };
	bool is_ours = strcmp(result->set->info.name, EVENTS_SET) == 0;
	size_t count = is_ours ? ARRAY_SIZE(ours) : ARRAY_SIZE(intels);
	double clocks = doctor_get_value(result, "GpuCoreClocks");
	char measured[256] = "", wanted[256] = "";
	bool holds = clocks > 0;

	for (size_t i = 0; i < count; i++) {
		double share = is_ours ? ours[i] : intels[i];
		char name[32];

		snprintf(name, sizeof(name), "Counter%zu", i);

		double events = doctor_get_value(result, name);
		holds = holds && fabs(events - share * clocks) <= 4 + clocks / 1000;
		snprintf(measured + strlen(measured), sizeof(measured) - strlen(measured), " %.3g",
			 events / clocks);
		snprintf(wanted + strlen(wanted), sizeof(wanted) - strlen(wanted), " %.3g", share);
	}
	doctor_judge(doctor, check, holds, "B counters per clock:%s%s%s", measured,
		     holds ? "" : "; they should be", holds ? "" : wanted);
}

static int
load_vertex_count(struct pq_batch *batch, uint64_t count)
{
	const uint32_t command[] = { MI_LOAD_REGISTER_IMM | 3, IA_VERTICES_COUNT, (uint32_t)count,
				     IA_VERTICES_COUNT + 4, count >> 32 };

	return pq_batch_emit(batch, command, ARRAY_SIZE(command));
}

static int
emit_known_work(const struct pq_device *device, struct pq_batch *batch)
{
	uint32_t length = 4 + device->gpu.platform.generation->address_dwords;
	const uint32_t stall[6] = { PIPE_CONTROL | (length - 2), STALL_FLAGS };
	int ret = load_vertex_count(batch, KNOWN_VERTICES);

	for (int i = 0; !ret && i < STALLS; i++)
		ret = pq_batch_emit(batch, stall, length);
	return ret;
}

static int
run_queries(struct doctor *doctor, struct pq_batch *batch, struct pq_query **queries, size_t count,
	    struct pq_result **results)
{
	int ret = load_vertex_count(batch, 0);

	for (size_t i = 0; !ret && i < count; i++)
		ret = pq_query_begin(queries[i]);
	if (!ret)
		ret = emit_known_work(doctor->device, batch);
	for (size_t i = count; !ret && i--;)
		ret = pq_query_end(queries[i]);
	for (size_t i = 0; !ret && i < count; i++)
		ret = pq_query_wait(queries[i], results[i]);
	return ret;
}

int
doctor_measure(struct doctor *doctor, const struct pq_metric_set *const *sets, size_t count,
	       struct pq_result **results)
{
	struct pq_sampler_options options = { .size = sizeof(options) };
	struct pq_query *queries[MEASURE_MAX_SETS] = { NULL };
	struct pq_sampler *sampler = NULL;
	struct pq_batch *batch = NULL;

	memset(results, 0, count * sizeof(results[0]));

	int ret = pq_batch_create(doctor->device, &batch);
	if (!ret) {
		options.sink = pq_batch_get_sink(batch);
		ret = pq_sampler_create(doctor->device, &options, &sampler);
	}
	for (size_t i = 0; !ret && i < count; i++) {
		ret = pq_query_create(sampler, sets[i], &queries[i]);
		if (!ret)
			ret = pq_result_create(sets[i], &results[i]);
	}
	if (!ret)
		ret = run_queries(doctor, batch, queries, count, results);
	for (size_t i = 0; i < count; i++) {
		pq_query_destroy(queries[i]);
		if (ret) {
			pq_result_destroy(results[i]);
			results[i] = NULL;
		}
	}
	pq_sampler_destroy(sampler);
	pq_batch_destroy(batch);
	return ret;
}
