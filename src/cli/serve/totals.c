/* Turns the monitor's intervals into totals that only ever grow. */
#include <math.h>

#include "analysis/output.h"
#include "cli/serve/serve.h"

#define NAME_LIFETIME_NS (600 * NS_PER_S)

/* The power with which a node grows when all raw counts do: 1 for a count, 0 for a ratio. */
static double
get_degree(const struct oa_node *node, const double *degrees)
{
	if (node->opcode <= OA_OP_READ)
		return node->opcode == OA_OP_READ;
	switch (node->opcode) {
	case OA_OP_UMUL:
	case OA_OP_FMUL:
		return degrees[node->a] + degrees[node->b];
	case OA_OP_UDIV:
	case OA_OP_FDIV:
		return degrees[node->a] - degrees[node->b];
	case OA_OP_SHIFT_LEFT:
	case OA_OP_SHIFT_RIGHT:
		return degrees[node->b] == 0 ? degrees[node->a] : NAN;
	default:
		return MAX(degrees[node->a], degrees[node->b]);
	}
}

/* The XML calls a frequency an event, so only the equation tells which counters can be summed. */
static bool
add_counters(struct serve_gpu *gpu, const struct pq_metric_set *set, const char *chosen)
{
	const struct oa_set *linked = &set->linked;
	double *degrees = calloc(linked->nodes.count + 1, sizeof(*degrees));
	bool ok = degrees != NULL;

	for (size_t i = 0; ok && i < linked->nodes.count; i++)
		degrees[i] = get_degree(&linked->nodes.items[i], degrees);
	for (size_t i = 0; ok && i < set->info.counter_count; i++) {
		const struct serve_counter counter = { &set->counters[i],
						       degrees[linked->counters.items[i].node] == 1,
						       NAN };

		ok = !pq_monitor_is_chosen(set, i, chosen) || array_push(&gpu->counters, counter);
	}
	free(degrees);
	return ok;
}

int
serve_start_totals(struct serve *serve, const char *counters)
{
	struct pq_monitor *monitor = &serve->monitor;

	serve->gpus = calloc(monitor->gpus.count, sizeof(*serve->gpus));
	if (!serve->gpus)
		return pq_fail_memory(monitor->context);
	for (size_t i = 0; i < monitor->gpus.count; i++) {
		const struct pq_metric_set *set = monitor->gpus.items[i].counters.wanted;

		if (set && !add_counters(&serve->gpus[i], set, counters))
			return pq_fail_memory(monitor->context);
	}
	return 0;
}

void
serve_release_totals(struct serve *serve)
{
	for (size_t i = 0; serve->gpus && i < serve->monitor.gpus.count; i++)
		free(serve->gpus[i].counters.items);
	free(serve->gpus);
}

static struct serve_name *
get_name(struct serve_gpu *gpu, const char *raw_name)
{
	struct serve_name *free_place = NULL;
	char name[sizeof(free_place->name)];

	output_format_cell(&cell_text(*raw_name ? raw_name : "?"), NULL, name, sizeof(name));
	for (struct serve_name *place = gpu->names; place < gpu->names + SERVE_MAX_NAMES; place++) {
		if (strcmp(place->name, name) == 0)
			return place;
		if (!place->name[0] && !free_place)
			free_place = place;
	}

	struct serve_name *place = free_place ? free_place : &gpu->names[SERVE_MAX_NAMES];
	snprintf(place->name, sizeof(place->name), "%s", free_place ? name : SERVE_OTHER_NAME);
	return place;
}

static void
add_processes(struct serve *serve, size_t index)
{
	const struct pq_monitor *monitor = &serve->monitor;
	struct serve_gpu *gpu = &serve->gpus[index];

	for (struct serve_name *name = gpu->names; name <= gpu->names + SERVE_MAX_NAMES; name++) {
		if (monitor->sampled_ns - name->seen_ns > NAME_LIFETIME_NS)
			*name = (struct serve_name){ 0 };
		name->resident_bytes = monitor->gpus.items[index].is_asleep ? NAN : 0;
	}
	array_for_each(process, &monitor->processes) {
		if (process->gpu != index)
			continue;

		struct serve_name *name = get_name(gpu, process->name);
		name->seen_ns = monitor->sampled_ns;
		name->resident_bytes += process->resident_bytes;
		for (size_t i = 0; i < PQ_FDINFO_ENGINES; i++)
			name->busy_seconds[i] += process->busy_seconds[i];
	}
}

static void
add_oa_interval(struct serve_gpu *totals, const struct pq_monitor_gpu *gpu, bool is_first)
{
	uint32_t flags = gpu->counters.is_measured ? pq_result_get_flags(gpu->counters.result) : 0;

	array_for_each(counter, &totals->counters) {
		double value = NAN;
		size_t index;

		if (!pq_monitor_get_counter(gpu, counter->counter->name, &index))
			pq_result_get_double(gpu->counters.result, index, &value);
		if (!counter->is_sum)
			counter->value = value;
		else if (value >= 0)
			counter->value = value + (isnan(counter->value) ? 0 : counter->value);
		else if (!isnan(counter->value) && !gpu->is_asleep)
			flags |= PQ_RESULT_INCOMPLETE;
	}
	if (gpu->is_incomplete && !is_first)
		flags |= PQ_RESULT_INCOMPLETE;
	for (size_t i = 0; i < SERVE_FLAGS; i++)
		totals->flagged_intervals[i] += flags >> i & 1;
}

void
serve_add_interval(struct serve *serve)
{
	for (size_t i = 0; i < serve->monitor.gpus.count; i++) {
		add_processes(serve, i);
		add_oa_interval(&serve->gpus[i], &serve->monitor.gpus.items[i],
				!serve->monitor.elapsed_ns);
	}
}
