/*
 * Old Haswell kernels have no streams. A batch may switch the OA unit on itself, through
 * OACONTROL, but must leave it off. So each batch of an open query gets a snapshot at either end,
 * and the spans between batches are left out.
 */
#include "perfquery/oa/sampler.h"

int
pq_oa_control_load(struct pq_oa_sampler *sampler)
{
	const struct pq_oa_snapshot snapshot = { .uses_unit = true, .control = PQ_CONTROL_LOAD };

	/* If this snapshot starts a batch, the sink asks for it again. */
	if (sampler->has_loaded_control || sampler->is_loading_control)
		return 0;
	sampler->is_loading_control = true;

	int ret = pq_oa_emit(sampler, snapshot);
	sampler->is_loading_control = false;
	sampler->has_loaded_control = !ret;
	return ret;
}

static int
clear_control(struct pq_oa_sampler *sampler)
{
	if (!sampler->has_loaded_control)
		return 0;
	sampler->has_loaded_control = false;
	return pq_oa_emit(
		sampler, (struct pq_oa_snapshot){ .uses_unit = true, .control = PQ_CONTROL_CLEAR });
}

/* A snapshot that fills its batch brings us here with the lock held. */
static int
on_batch(void *data, int is_end)
{
	struct pq_oa_sampler *sampler = data;
	struct pq_oa_unit *unit = sampler->unit;
	bool has_lock = sampler->emit_depth;
	int ret = 0;

	if (!has_lock)
		pthread_mutex_lock(&unit->lock);
	if (is_end)
		ret = clear_control(sampler);
	else if (unit->owner == sampler && unit->open_queries)
		ret = pq_oa_control_load(sampler);
	if (!has_lock)
		pthread_mutex_unlock(&unit->lock);
	return ret;
}

int
pq_oa_control_watch(struct pq_oa_sampler *sampler)
{
	const struct pq_sink *sink = &sampler->sink;

	if (sampler->is_watching)
		return 0;
	if (!sink->watch_batches || (sink->flags & PQ_SINK_SEPARATE_BATCH))
		return pq_fail(sampler->device->context, -ENODEV,
			       "this kernel has no OA streams (they came with Linux 4.13), so only "
			       "a program that owns its batches can count");

	int ret = sink->watch_batches(sink->user, on_batch, sampler);
	sampler->is_watching = !ret;
	return ret;
}

void
pq_oa_control_unwatch(struct pq_oa_sampler *sampler)
{
	if (sampler->is_watching)
		sampler->sink.watch_batches(sampler->sink.user, NULL, NULL);
}
