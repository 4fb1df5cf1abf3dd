/* OA queries: each end of one is a snapshot, sent through the sink. */
#include "perfquery/oa/sampler.h"

#include <assert.h>

#define BUFFER_BYTES 65536
#define SLOTS_PER_BUFFER (BUFFER_BYTES / sizeof(struct pq_snapshot_slot))

/* Taking a snapshot reads the stream only if no one has for this long. */
#define STALE_NS (100 * NS_PER_MS)

static struct pq_oa_sampler *
sampler_of(struct pq_query *query)
{
	return (struct pq_oa_sampler *)query->sampler;
}

static bool
uses_unit(const struct pq_query *query)
{
	return query->set->linked.uuid[0];
}

static int
add_buffer(struct pq_oa_sampler *sampler)
{
	struct pq_buffer buffer;

	if (!array_reserve(&sampler->buffers, 1) ||
	    !array_reserve(&sampler->free_slots, (sampler->buffers.count + 1) * SLOTS_PER_BUFFER))
		return pq_fail_memory(sampler->device->context);

	int ret = sampler->sink.alloc(sampler->sink.user, BUFFER_BYTES, &buffer);
	if (ret)
		return ret;
	sampler->buffers.items[sampler->buffers.count++] = buffer;
	for (size_t i = SLOTS_PER_BUFFER; i--;)
		sampler->free_slots.items[sampler->free_slots.count++] =
			(struct pq_oa_slot){ buffer, i * sizeof(struct pq_snapshot_slot) };
	return 0;
}

int
pq_oa_pair_slots(struct pq_oa_sampler *sampler)
{
	struct pq_oa_slot *slots = sampler->free_slots.items;
	size_t count = sampler->free_slots.count;

	/* Of more slots than there are buffers, two share one. */
	for (size_t first = count; first--;) {
		for (size_t second = first; second--;) {
			if (slots[first].buffer.handle != slots[second].buffer.handle)
				continue;

			const struct pq_oa_slot pair[] = { slots[second], slots[first] };
			slots[first] = slots[count - 1];
			slots[second] = slots[count - 2];
			memcpy(&slots[count - 2], pair, sizeof(pair));
			return 0;
		}
	}
	return add_buffer(sampler);
}

static int
send_commands(struct pq_oa_sampler *sampler, struct pq_oa_snapshot *snapshot)
{
	static const struct oa_set no_set;
	const struct pq_sink *sink = &sampler->sink;
	bool is_on_compute = pq_dispatch_step_is_on_compute(snapshot->step);
	const struct pq_snapshot_request request = {
		.generation = sampler->device->gpu.platform.generation,
		.set = snapshot->query ? &snapshot->query->base.set->linked : &no_set,
		.slot_offset_bytes = snapshot->slot.offset_bytes,
		.id = snapshot->id,
		.control = snapshot->control,
		.wants_report = snapshot->uses_unit,
		.needs_stall = !sink->stall,
		.is_on_compute = is_on_compute,
		.has_own_engine = is_on_compute && snapshot->has_own_engine,
		.has_global_unit = sampler->unit->fold.has_reports,
	};
	struct pq_snapshot_commands written;

	pq_snapshot_write(&request, &written);
	written.commands.buffer = &snapshot->slot.buffer;
	sampler->emit_depth++;

	int ret = sink->stall ? sink->stall(sink->user) : 0;
	if (!ret)
		ret = sink->emit(sink->user, &written.commands, &snapshot->batch);
	sampler->emit_depth--;
	return ret;
}

/* If the sink starts a new batch meanwhile, the snapshots at the batches' ends come first. */
int
pq_oa_emit(struct pq_oa_sampler *sampler, struct pq_oa_snapshot snapshot)
{
	enum {
		MOST_SNAPSHOTS = 3
	};

	int ret = sampler->free_slots.count ? 0 : add_buffer(sampler);
	if (ret)
		return ret;
	if (!array_reserve(&sampler->queue, MOST_SNAPSHOTS))
		return pq_fail_memory(sampler->device->context);

	assert(sampler->queue.items);
	sampler->next_id = sampler->next_id == UINT32_MAX ? 1 : sampler->next_id + 1;
	snapshot.id = sampler->next_id;
	snapshot.slot = sampler->free_slots.items[--sampler->free_slots.count];

	struct pq_snapshot_slot *memory =
		(void *)((char *)snapshot.slot.buffer.map + snapshot.slot.offset_bytes);
	/* A driver may hand out old memory, with old ids in it. */
	if (!snapshot.slot.is_cleared)
		memset(memory, 0, sizeof(*memory));
	snapshot.slot.is_cleared = true;
	pq_snapshot_prepare(sampler->device->gpu.platform.generation, memory);
	if (!snapshot.not_before_ns)
		snapshot.not_before_ns = monotonic_ns();
	ret = send_commands(sampler, &snapshot);
	if (ret) {
		sampler->free_slots.items[sampler->free_slots.count++] = snapshot.slot;
		return ret;
	}
	sampler->queue.items[sampler->queue.count++] = snapshot;
	sampler->unit->pending_snapshots += snapshot.uses_unit;
	return 0;
}

static int
emit_snapshot(struct pq_oa_query *query, bool is_end)
{
	struct pq_oa_sampler *sampler = sampler_of(&query->base);
	struct pq_oa_unit *unit = sampler->unit;
	const struct pq_oa_snapshot snapshot = {
		.query = query,
		.is_end = is_end,
		.uses_unit = uses_unit(&query->base),
		.not_before_ns = monotonic_ns(),
	};

	if (unit->owner == sampler ? snapshot.not_before_ns - unit->last_read_ns > STALE_NS ||
					     !sampler->free_slots.count
				   : pq_oa_oldest(sampler) != NULL)
		pq_oa_collect(sampler);

	int ret = snapshot.uses_unit && sampler->is_watching ? pq_oa_control_load(sampler) : 0;
	if (!ret)
		ret = pq_oa_emit(sampler, snapshot);
	query->pending += !ret;
	return ret;
}

/* Resets from before this sampler met the context are not its concern. */
static void
note_context(struct pq_oa_sampler *sampler, uint32_t context)
{
	if (sampler->has_context && sampler->context == context)
		return;
	if (sampler->has_context)
		pq_oa_check_hangs(sampler);
	sampler->has_context = true;
	sampler->context = context;
	sampler->context_hangs = 0;
	sampler->device->kernel->count_hangs(sampler->device, context, &sampler->context_hangs);
}

static int
begin_on_unit(struct pq_oa_query *query, uint32_t context)
{
	struct pq_oa_sampler *sampler = sampler_of(&query->base);
	struct pq_oa_unit *unit = sampler->unit;

	int ret = pq_oa_unit_acquire(sampler, query->base.set, context);
	if (ret)
		return ret;
	unit->open_queries++;
	unit->last_thread = pthread_self();
	ret = emit_snapshot(query, false);
	if (ret) {
		unit->open_queries--;
		pq_oa_collect(sampler);
	}
	return ret;
}

static int
oa_begin(struct pq_query *base)
{
	struct pq_oa_query *query = (struct pq_oa_query *)base;
	struct pq_oa_sampler *sampler = sampler_of(base);
	uint32_t context;

	int ret = sampler->sink.get_context(sampler->sink.user, &context);
	if (ret)
		return ret;
	pthread_mutex_lock(&sampler->unit->lock);
	note_context(sampler, context);
	query->hangs = sampler->hangs;
	query->failed_steps = sampler->failed_steps;
	query->error = 0;
	ret = uses_unit(base) ? begin_on_unit(query, context) : emit_snapshot(query, false);
	sampler->open_queries += !ret;
	pthread_mutex_unlock(&sampler->unit->lock);
	return ret;
}

static int
oa_end(struct pq_query *base)
{
	struct pq_oa_query *query = (struct pq_oa_query *)base;
	struct pq_oa_sampler *sampler = sampler_of(base);
	uint32_t context;

	int ret = sampler->sink.get_context(sampler->sink.user, &context);
	if (ret)
		return ret;
	pthread_mutex_lock(&sampler->unit->lock);
	query->has_failed_step = query->failed_steps != sampler->failed_steps;
	if (uses_unit(base) && sampler->unit->context == PQ_OA_NO_STREAM)
		ret = pq_fail(sampler->device->context, -EIO,
			      "the OA stream could not be opened again after a dispatch");
	else if (uses_unit(base) && context != sampler->unit->context)
		ret = pq_fail(sampler->device->context, -EIO,
			      "the driver replaced its context during the query, as it does after "
			      "a GPU hang");
	else
		ret = emit_snapshot(query, true);
	if (!ret) {
		sampler->open_queries--;
		sampler->unit->open_queries -= uses_unit(base);
	}
	pthread_mutex_unlock(&sampler->unit->lock);
	return ret;
}

static void
poll_once(struct pq_oa_sampler *sampler, const struct pq_oa_query *query)
{
	pq_oa_collect(sampler);
	if (!query->pending)
		return;
	pq_oa_await_oldest(sampler, 0);

	const struct pq_oa_snapshot *oldest = pq_oa_oldest(sampler);
	if (oldest && oldest->is_dropped)
		pq_oa_collect(sampler);
}

static int
oa_read(struct pq_query *base, bool wait, struct pq_result *result)
{
	struct pq_oa_query *query = (struct pq_oa_query *)base;
	struct pq_oa_sampler *sampler = sampler_of(base);

	pthread_mutex_lock(&sampler->unit->lock);
	if (query->pending && wait)
		pq_oa_settle(sampler, query);
	else if (query->pending)
		poll_once(sampler, query);

	int ret = query->pending ? -EAGAIN : query->error;
	pthread_mutex_unlock(&sampler->unit->lock);
	if (ret == -EIO)
		return pq_fail(sampler->device->context, ret,
			       "the GPU hung during the query, or was unplugged");
	if (!ret)
		pq_result_set_raw(result, &query->raw, query->flags);
	return ret;
}

/* The snapshots stay queued, and keep the stream open: without it they could hang the GPU. */
static void
oa_abandon(struct pq_query *base)
{
	struct pq_oa_query *query = (struct pq_oa_query *)base;
	struct pq_oa_sampler *sampler = sampler_of(base);

	pthread_mutex_lock(&sampler->unit->lock);
	for (size_t i = sampler->queue.count; query->pending && i-- > sampler->queue_head;) {
		if (sampler->queue.items[i].query == query) {
			sampler->queue.items[i].query = NULL;
			query->pending--;
		}
	}
	sampler->open_queries -= base->state == PQ_QUERY_OPEN;
	if (base->state == PQ_QUERY_OPEN && uses_unit(base)) {
		sampler->unit->open_queries--;
		pq_oa_collect(sampler);
	}
	pthread_mutex_unlock(&sampler->unit->lock);
}

static int
oa_flush(struct pq_sampler *base)
{
	const struct pq_sink *sink = &((struct pq_oa_sampler *)base)->sink;

	return sink->flush(sink->user);
}

static int
oa_drain(struct pq_sampler *base)
{
	struct pq_oa_sampler *sampler = (struct pq_oa_sampler *)base;
	struct pq_oa_unit *unit = sampler->unit;

	pthread_mutex_lock(&unit->lock);
	pq_oa_collect(sampler);

	int fd = unit->owner == sampler && unit->fold.has_reports && !unit->is_broken ? unit->fd
										      : -1;
	pthread_mutex_unlock(&unit->lock);
	return fd;
}

static void
oa_destroy(struct pq_sampler *base)
{
	struct pq_oa_sampler *sampler = (struct pq_oa_sampler *)base;
	struct pq_oa_unit *unit = sampler->unit;

	pq_oa_drainer_stop(sampler);
	pthread_mutex_lock(&unit->lock);
	pq_oa_settle(sampler, NULL);
	pq_oa_control_unwatch(sampler);
	if (unit->owner == sampler)
		pq_oa_unit_close(unit);
	pthread_mutex_unlock(&unit->lock);
	pq_oa_unit_put(sampler->device->context, unit);

	array_for_each(buffer, &sampler->buffers)
		sampler->sink.free(sampler->sink.user, buffer);
	free(sampler->buffers.items);
	free(sampler->free_slots.items);
	free(sampler->queue.items);
	free(sampler);
}

static const struct pq_source_ops oa_ops = {
	.query_size = sizeof(struct pq_oa_query),
	.begin = oa_begin,
	.end = oa_end,
	.read = oa_read,
	.abandon = oa_abandon,
	.flush = oa_flush,
	.drain = oa_drain,
	.destroy = oa_destroy,
};

int
pq_sampler_create(struct pq_device *device, const struct pq_sampler_options *given,
		  struct pq_sampler **out)
{
	struct pq_sampler_options options;
	struct pq_sink sink;

	if (!copy_sized(&options, sizeof(options), given) ||
	    !copy_sized(&sink, sizeof(sink), options.sink) ||
	    (options.flags & ~PQ_SAMPLER_DRAIN_THREAD) || (sink.flags & ~PQ_SINK_SEPARATE_BATCH))
		return pq_fail(device->context, -EINVAL,
			       "the sampler's options lack their size, or ask for more than this "
			       "release has");
	if (!sink.alloc || !sink.free || !sink.get_context || !sink.emit || !sink.flush ||
	    !sink.wait)
		return pq_fail(device->context, -EINVAL,
			       "a sampler needs a sink with every function but stall and "
			       "watch_batches");

	struct pq_oa_sampler *sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return pq_fail_memory(device->context);
	sampler->base = (struct pq_sampler){ &oa_ops, device->catalog };
	sampler->device = device;
	sampler->sink = sink;
	sampler->wants_thread = options.flags & PQ_SAMPLER_DRAIN_THREAD;

	int ret = pq_oa_unit_get(device, &sampler->unit);
	if (ret)
		free(sampler);
	else
		*out = &sampler->base;
	return ret;
}
