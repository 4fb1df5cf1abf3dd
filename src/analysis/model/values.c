/* Adds up values that come evaluated, with no raw counts behind them. */
#include "analysis/model/values.h"

#include <math.h>

static struct value_sum *
obtain_sum(struct value_sum **sums, struct value_names *names, const struct call_value *value)
{
	uint64_t position = id_map_get(&names->index, (uintptr_t)value->key);

	if (!position &&
	    (!array_push(&names->list, *value) ||
	     !id_map_set(&names->index, (uintptr_t)value->key, position = names->list.count)))
		return NULL;
	while (*sums && (*sums)->name != position - 1)
		sums = &(*sums)->next;
	if (!*sums && (*sums = calloc(1, sizeof(**sums))))
		(*sums)->name = (uint32_t)(position - 1);
	return *sums;
}

bool
values_add(struct value_sum **sums, struct value_names *names, const struct call_value *value)
{
	struct value_sum *sum = obtain_sum(sums, names, value);

	if (!sum)
		return false;
	if (value->kind == PQ_VALUE_SET) {
		if (value->start_ns < sum->latest_ns)
			return true;
		*sum = (struct value_sum){ sum->next, sum->name, .latest_ns = value->start_ns };
	}
	sum->count++;
	sum->flags |= value->flags;
	if (!isfinite(value->value))
		return true;

	double weight = value->kind == PQ_VALUE_LEVEL
				? (double)MAX(call_known_or_zero(value->gpu_ns), 1)
				: 1;
	sum->known_count++;
	sum->weight += weight;
	sum->sum += value->kind == PQ_VALUE_LEVEL
			    ? (value->value - sum->sum) * (weight / sum->weight)
			    : value->value;
	return true;
}

double
value_sum_get(const struct value_sum *sum)
{
	return sum->known_count ? sum->sum : NAN;
}

uint32_t
value_sum_get_flags(const struct value_sum *sum, const struct value_names *names)
{
	bool is_mean = names->list.items[sum->name].kind == PQ_VALUE_LEVEL && sum->known_count > 1;

	return sum->flags | (is_mean ? PQ_RESULT_ESTIMATED : 0) |
	       (sum->known_count && sum->known_count < sum->count ? PQ_RESULT_INCOMPLETE : 0);
}

void
values_clear(struct value_sum **sums)
{
	for (struct value_sum *next; *sums; *sums = next) {
		next = (*sums)->next;
		free(*sums);
	}
}

void
value_names_release(struct value_names *names)
{
	free(names->list.items);
	id_map_clear(&names->index);
}
