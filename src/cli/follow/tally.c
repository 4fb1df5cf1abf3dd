#include "cli/follow/tally.h"

struct tally *
tallies_get(struct tallies *tallies, uint32_t key)
{
	array_for_each(tally, &tallies->list) {
		if (tally->key == key)
			return tally;
	}
	if (!array_push(&tallies->list, (struct tally){ .key = key }))
		return NULL;
	return &tallies->list.items[tallies->list.count - 1];
}

bool
tally_add_result(struct tally *tally, const struct pq_result *result)
{
	if (!tally || (!tally->result && pq_result_create(result->set, &tally->result)))
		return false;
	return pq_result_add(tally->result, result) == 0;
}

bool
tally_add_batch(struct tally *tally, const struct followed_batch *batch)
{
	if (!tally)
		return false;
	tally->batch_count++;
	tally->gpu_ns += pq_batch_record_get_gpu_ns(&batch->record);
	tally->last_submitted_ns = MAX(tally->last_submitted_ns, batch->record.submitted_ns);
	tally->flags |= batch->record.flags;
	if (batch->is_uncounted)
		tally->flags |= PQ_RESULT_INCOMPLETE;
	return !batch->result || tally_add_result(tally, batch->result);
}

void
tallies_release(struct tallies *tallies)
{
	array_for_each(tally, &tallies->list)
		pq_result_destroy(tally->result);
	free(tallies->list.items);
	*tallies = (struct tallies){ 0 };
}
