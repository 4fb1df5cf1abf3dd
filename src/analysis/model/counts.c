/* Adds raw counters to packed sums, and unpacks those. */
#include "analysis/model/counts.h"

static bool
is_kept(const struct pq_metric_set *set, size_t index)
{
	return set->linked.reads[index] || index <= OA_RAW_CLOCK;
}

struct counts_sum *
counts_find(const struct counts *counts, const struct pq_metric_set *set)
{
	struct counts_sum *sum = counts->sums;

	while (sum && sum->set != set)
		sum = sum->next;
	return sum;
}

static struct counts_sum *
create_sum(struct counts *counts, const struct pq_metric_set *set)
{
	size_t count = 0;

	for (size_t i = 0; i < OA_RAW_COUNT; i++)
		count += is_kept(set, i);

	struct counts_sum *sum = calloc(1, sizeof(*sum) + count * sizeof(sum->raws[0]));
	if (!sum)
		return NULL;
	sum->set = set;
	sum->next = counts->sums;
	return counts->sums = sum;
}

struct counts_sum *
counts_add(struct counts *counts, const struct pq_metric_set *set, const struct oa_raw *raw,
	   uint32_t flags)
{
	struct counts_sum *sum = counts_find(counts, set);

	if (!sum && !(sum = create_sum(counts, set)))
		return NULL;
	sum->flags |= flags;

	struct counts_raw *kept = sum->raws;
	for (size_t i = 0; i < OA_RAW_COUNT; i++) {
		if (!is_kept(set, i))
			continue;
		kept->value += raw->values[i];
		kept->reason = kept->value < raw->values[i] ? OA_TOO_LARGE
							    : MAX(kept->reason, raw->reasons[i]);
		kept++;
	}
	return sum;
}

static void
unpack(const struct counts_sum *sum, struct oa_raw *raw)
{
	const struct counts_raw *kept = sum->raws;

	*raw = (struct oa_raw){ 0 };
	for (size_t i = 0; i < OA_RAW_COUNT; i++) {
		if (is_kept(sum->set, i)) {
			raw->values[i] = kept->value;
			raw->reasons[i] = kept++->reason;
		}
	}
}

struct pq_result *
counts_evaluate(const struct counts_sum *sum, struct pq_result *result)
{
	struct oa_raw raw;

	if (!sum)
		return NULL;
	unpack(sum, &raw);
	pq_result_set_raw(result, &raw, sum->flags);
	return result;
}

uint64_t
counts_get_work_ns(const struct gl_call *call)
{
	size_t index;
	uint64_t ns;

	if (call->is_executed && !call->count && call->counters &&
	    !pq_metric_set_find_counter(call->counters->set, "GpuTime", &index) &&
	    !pq_result_get_uint64(call->counters, index, &ns))
		return ns;
	return call_known_or_zero(call->gpu_ns);
}

static int
add_result(struct counts *counts, struct counts_sets *sets, const struct gl_call *call,
	   const struct pq_result *result)
{
	size_t at = 0;

	while (at < sets->count && sets->results[at]->set != result->set)
		at++;
	if (at == COUNTS_MAX_SETS)
		return -EBADMSG;
	if (at == sets->count && pq_result_create(result->set, &sets->results[at]))
		return -ENOMEM;
	sets->count = MAX(sets->count, at + 1);

	struct counts_sum *sum = counts_add(counts, result->set, &result->raw, result->flags);
	if (!sum)
		return -ENOMEM;
	sum->call_count++;
	sum->gpu_ns += counts_get_work_ns(call);
	return 0;
}

static void
note_passes(struct counts *counts, uint32_t passes)
{
	if (passes && (!counts->least_passes || passes < counts->least_passes))
		counts->least_passes = passes;
}

int
counts_add_call(struct counts *counts, struct counts_sets *sets, const struct gl_call *call)
{
	int ret = 0;

	counts->has_failed_call |= call->lacks_counters && !call->is_counted_with_pass;
	if (call->counters) {
		note_passes(counts, call->earlier_count + 1);
		sets->pass_count = MAX(sets->pass_count, call->earlier_count + 1);
		ret = add_result(counts, sets, call, call->counters);
	}
	for (size_t i = 0; !ret && i < call->earlier_count; i++)
		ret = add_result(counts, sets, call, call->earlier_counters[i]);
	return ret;
}

bool
counts_merge(struct counts *counts, const struct counts *part)
{
	counts->has_failed_call |= part->has_failed_call;
	note_passes(counts, part->least_passes);
	for (const struct counts_sum *from = part->sums; from; from = from->next) {
		struct oa_raw raw;

		unpack(from, &raw);

		struct counts_sum *sum = counts_add(counts, from->set, &raw, from->flags);
		if (!sum)
			return false;
		sum->call_count += from->call_count;
		sum->gpu_ns += from->gpu_ns;
	}
	return true;
}

void
counts_clear(struct counts *counts)
{
	for (struct counts_sum *sum = counts->sums, *next; sum; sum = next) {
		next = sum->next;
		free(sum);
	}
	values_clear(&counts->values);
	*counts = (struct counts){ 0 };
}

void
counts_sets_release(struct counts_sets *sets)
{
	for (size_t i = 0; i < sets->count; i++)
		pq_result_destroy(sets->results[i]);
	value_names_release(&sets->value_names);
}
