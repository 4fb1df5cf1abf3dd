#include "perfquery/result-private.h"

const char *
pq_result_flag_get_name(uint32_t flag)
{
	static const char *const names[] = {
		"simulated",  "reports-lost",	   "truncated",	 "preempted",
		"shared-gpu", "frequency-changed", "multi-pass", "separate-batch",
		"estimated",  "implausible",	   "incomplete",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (flag == 1u << i)
			return names[i];
	}
	return NULL;
}

int
pq_result_create(const struct pq_metric_set *set, struct pq_result **out)
{
	size_t node_count = set->linked.nodes.count;
	struct pq_result *result =
		calloc(1, sizeof(*result) + node_count * sizeof(result->numbers[0]) +
				  set->info.counter_count * sizeof(result->values[0]));

	if (!result)
		return pq_fail_memory(set->catalog->context);
	result->set = set;
	result->values = (struct oa_value *)(result->numbers + node_count);
	*out = result;
	return 0;
}

void
pq_result_destroy(struct pq_result *result)
{
	free(result);
}

void
pq_result_set_raw(struct pq_result *result, const struct oa_raw *raw, uint32_t flags)
{
	result->raw = *raw;
	result->flags = flags;
	result->is_evaluated = result->has_maxima = false;
	if (result->set->linked.lacks_routing)
		oa_raw_mark(&result->raw, OA_RAW_B, OA_RAW_STAT, OA_NOT_ROUTED);
}

int
pq_result_add(struct pq_result *total, const struct pq_result *part)
{
	if (total->set != part->set)
		return pq_fail(total->set->catalog->context, -EINVAL,
			       "results of different sets cannot be added");
	oa_raw_add(&total->raw, &part->raw);
	total->flags |= part->flags;
	total->is_evaluated = total->has_maxima = false;
	return 0;
}

static inline struct oa_value
node_value(const struct pq_result *result, uint32_t node)
{
	return oa_number_to_value(&result->set->linked.nodes.items[node], &result->numbers[node]);
}

static bool
is_clock_implausible(const struct pq_result *result)
{
	const struct oa_raw *raw = &result->raw;

	return !raw->reasons[OA_RAW_CLOCK] && !raw->reasons[OA_RAW_TIME] &&
	       pq_are_clocks_implausible(&result->set->catalog->sources.gpu,
					 (double)raw->values[OA_RAW_TIME],
					 (double)raw->values[OA_RAW_CLOCK]);
}

static void
evaluate(struct pq_result *result)
{
	const struct oa_set *linked = &result->set->linked;
	const struct oa_counter *counters = linked->counters.items;
	const size_t count = linked->counters.count;

	if (result->is_evaluated)
		return;

	const struct oa_row *row = pq_metric_set_get_row(result->set, result->raw.reasons);
	if (!row || !oa_row_evaluate(row, &result->raw, result->values)) {
		oa_nodes_evaluate(linked->nodes.items, linked->value_node_count, &result->raw,
				  result->numbers);
		for (size_t i = 0; i < count; i++)
			result->values[i] = node_value(result, counters[i].node);
	}

	bool is_implausible = is_clock_implausible(result);
	enum oa_reason worst_reason = OA_KNOWN;
	for (size_t i = 0; i < count; i++) {
		const struct oa_value *value = &result->values[i];

		if (value->reason) {
			worst_reason = MAX(worst_reason, value->reason);
			is_implausible |= value->reason == OA_NEGATIVE;
		}
		if (counters[i].is_percent &&
		    (value->real < -PQ_PERCENT_SLACK || value->real > 100 + PQ_PERCENT_SLACK))
			is_implausible = true;
	}
	if (linked->busy != linked->active && !result->values[linked->busy].reason &&
	    !result->values[linked->active].reason)
		is_implausible |= pq_is_activity_implausible(result->values[linked->active].real,
							     result->values[linked->busy].real);
	result->is_implausible = is_implausible;
	result->worst_reason = worst_reason;
	result->is_evaluated = true;
}

const struct oa_value *
pq_result_get_values(struct pq_result *result)
{
	evaluate(result);
	return result->values;
}

struct oa_value
pq_result_get_value(struct pq_result *result, size_t index)
{
	return pq_result_get_values(result)[index];
}

struct oa_value
pq_result_get_maximum(struct pq_result *result, size_t index)
{
	const struct oa_set *linked = &result->set->linked;
	uint32_t node = linked->counters.items[index].max_node;

	if (node == OA_NO_NODE)
		return (struct oa_value){ .reason = OA_NOT_MEASURED };
	if (!result->has_maxima)
		oa_nodes_evaluate(linked->nodes.items, linked->nodes.count, &result->raw,
				  result->numbers);
	result->has_maxima = true;
	return node_value(result, node);
}

uint32_t
pq_result_get_flags(struct pq_result *result)
{
	evaluate(result);
	return result->flags | (result->is_implausible ? PQ_RESULT_IMPLAUSIBLE : 0);
}

static int
get_known(struct pq_result *result, size_t index, struct oa_value *value)
{
	if (index >= result->set->info.counter_count)
		return -ENOENT;
	*value = pq_result_get_value(result, index);
	return value->reason ? -ENODATA : 0;
}

int
pq_result_get_uint64(struct pq_result *result, size_t index, uint64_t *value)
{
	struct oa_value known;
	int ret = get_known(result, index, &known);

	if (ret)
		return ret;
	if (result->set->counters[index].type != PQ_COUNTER_UINT64 &&
	    !(known.real >= 0 && known.real < 0x1p64))
		return -ERANGE;
	*value = known.integer;
	return 0;
}

int
pq_result_get_double(struct pq_result *result, size_t index, double *value)
{
	struct oa_value known;
	int ret = get_known(result, index, &known);

	if (!ret)
		*value = known.real;
	return ret;
}

const char *
pq_result_get_reason(struct pq_result *result, size_t index)
{
	struct oa_value value;

	if (get_known(result, index, &value) == -ENOENT)
		return "the set has no such counter";
	return oa_reason_describe(value.reason);
}
