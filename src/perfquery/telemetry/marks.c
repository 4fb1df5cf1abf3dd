/* What runs on the render thread, and the other calls that must be as cheap. */
#include <unistd.h>

#include "perfquery/layer-hooks.h"
#include "perfquery/telemetry/telemetry.h"

/* The worker had every slot last, so each is in another core's cache. */
static void
prefetch(const void *slot, size_t size_bytes)
{
	for (size_t at = 0; at < size_bytes + PQ_CACHE_LINE_BYTES; at += PQ_CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)slot + at, 1);
}

/* If the pool is full the targets stay 0, which is unknown. */
static void
stamp(struct pq_telemetry *telemetry, uint64_t *first, uint64_t *second)
{
	if (!telemetry->pool || (telemetry->orders_stamps ? pq_gl_pool_stamp_in_order
							  : pq_gl_pool_stamp)(telemetry->pool))
		return;

	uint64_t **targets =
		telemetry->stamp_targets[(telemetry->pool->taken - 1) % PQ_STAMP_CAPACITY];
	targets[0] = first;
	targets[1] = second;
}

static bool
collect_stamps(struct pq_telemetry *telemetry, uint64_t needed, bool wait)
{
	while (telemetry->pool && telemetry->pool->collected < needed) {
		uint64_t **targets =
			telemetry->stamp_targets[telemetry->pool->collected % PQ_STAMP_CAPACITY];
		uint64_t gpu_ns;

		int ret = pq_gl_pool_collect(telemetry->pool, wait, &gpu_ns);
		if (ret == -EAGAIN)
			return false;
		for (size_t i = 0; !ret && i < 2; i++) {
			if (targets[i])
				*targets[i] = gpu_ns;
		}
	}
	return true;
}

/* The source's number for a scope's query, which @slot numbers from 1. */
static size_t
locate_query(const struct pq_frame_slot *slot, uint32_t query)
{
	return PQ_FRAME_RING + (slot->first_query + query - 1) % PQ_SCOPE_QUERIES;
}

/* The scopes' queries ended first. */
static bool
read_counters(struct pq_telemetry *telemetry, size_t index, bool wait)
{
	struct pq_counter_source *source = telemetry->source;
	struct pq_frame_slot *slot = &telemetry->ring[index];

	for (; slot->read_count < slot->query_count; slot->read_count++) {
		uint32_t query = slot->read_count + 1;

		if (!source->read(source, locate_query(slot, query), wait,
				  slot->counters + query * telemetry->counter_count))
			return false;
		telemetry->queries_read++;
	}
	return source->read(source, index, wait, slot->counters);
}

/* Hands frames before number @end in the ring to the worker, as far as the GPU has got. */
static void
resolve(struct pq_telemetry *telemetry, uint64_t end, bool wait)
{
	while (telemetry->resolved < end) {
		size_t index = telemetry->resolved % PQ_FRAME_RING;

		if (!collect_stamps(telemetry, telemetry->ring[index].stamps_needed, wait) ||
		    !pq_telemetry_read_probe(telemetry, &telemetry->ring[index], wait) ||
		    (telemetry->source && telemetry->source->read &&
		     !read_counters(telemetry, index, wait)))
			return;
		pq_store(&telemetry->resolved, telemetry->resolved + 1);
	}
}

static void
clear_counters(const struct pq_telemetry *telemetry, struct pq_frame_slot *slot, uint32_t query)
{
	for (size_t i = 0; i < telemetry->counter_count; i++)
		slot->counters[query * telemetry->counter_count + i] = PQ_UNKNOWN_MEASURE;
}

static void
begin_frame(struct pq_telemetry *telemetry, uint64_t now_ns, struct pq_frame_slot *previous)
{
	size_t index = telemetry->ended % PQ_FRAME_RING;
	struct pq_frame_slot *slot =
		telemetry->ended - pq_load(&telemetry->finished) < PQ_FRAME_RING
			? &telemetry->ring[index]
			: NULL;
	const struct pq_frame_slot *next = &telemetry->ring[(index + 1) % PQ_FRAME_RING];
	struct pq_frame_state state = { (uint32_t)telemetry->frame_count, !slot };

	__atomic_store(&telemetry->frame_state, &state, __ATOMIC_RELAXED);
	prefetch(next, sizeof(*next));
	telemetry->current = slot;
	telemetry->frame_start_ns = now_ns;
	if (slot) {
		slot->number = telemetry->frame_count;
		slot->start_ns = now_ns;
		slot->gpu_begin = slot->gpu_end = 0;
		slot->gpu_scope_count = slot->query_count = slot->read_count = 0;
		slot->first_query = telemetry->queries_taken;
		clear_counters(telemetry, slot, 0);
		/* Next to the last one's end: the drivers flush when the other queue has a query.
		 */
		pq_telemetry_begin_probe(telemetry, slot);
	}
	if (slot || previous)
		stamp(telemetry, slot ? &slot->gpu_begin : NULL,
		      previous ? &previous->gpu_end : NULL);
	if (previous && telemetry->pool)
		previous->stamps_needed = telemetry->pool->taken;
	if (slot && telemetry->source && telemetry->source->begin)
		telemetry->source->begin(telemetry->source, index);
}

/* An engine may load on one thread, and then hand its context over to another. */
static struct pq_queue *
become_render_thread(struct pq_telemetry *telemetry)
{
	struct pq_queue *queue = pq_queues_get(telemetry);

	while (queue && queue->depth)
		pq_telemetry_end_scope(telemetry);
	if (queue != telemetry->render_queue) {
		telemetry->render_thread = queue ? pq_load(&queue->thread) : (uint32_t)gettid();
		pq_store(&telemetry->render_queue, queue);
	}
	return queue;
}

void
pq_telemetry_start_marks(struct pq_telemetry *telemetry)
{
	become_render_thread(telemetry);
	begin_frame(telemetry, monotonic_ns(), NULL);
}

void
pq_telemetry_finish_marks(struct pq_telemetry *telemetry)
{
	resolve(telemetry, telemetry->ended, true);
	pq_telemetry_delete_probes(telemetry);
}

static void
end_query(struct pq_telemetry *telemetry, struct pq_frame_slot *slot, uint32_t query)
{
	telemetry->source->end(telemetry->source, locate_query(slot, query));
	slot->open_queries &= ~(1u << (query - 1));
}

void
pq_telemetry_mark_frame(struct pq_telemetry *telemetry)
{
	if (!telemetry)
		return;

	struct pq_queue *queue = become_render_thread(telemetry);
	struct pq_frame_slot *slot = telemetry->current;
	uint64_t now_ns = monotonic_ns();
	uint64_t cpu_ns = now_ns - telemetry->frame_start_ns;

	if (telemetry->has_recorder)
		perfquery_layer_mark_frame();
	pq_store(&telemetry->frame_times_ns[telemetry->frame_count % PQ_FRAME_HISTORY], cpu_ns);
	pq_store(&telemetry->frame_count, telemetry->frame_count + 1);
	/* Before the new stamp: asking for one that is not submitted makes drivers flush. */
	resolve(telemetry, telemetry->ended - (telemetry->pool && telemetry->ended), false);
	if (slot) {
		slot->cpu_ns = cpu_ns;
		slot->queue = queue;
		slot->thread = telemetry->render_thread;
		pq_telemetry_end_probe(telemetry, slot);
		while (slot->open_queries) /* of the thread that rendered before */
			end_query(telemetry, slot, (uint32_t)__builtin_ctz(slot->open_queries) + 1);
		if (telemetry->source && telemetry->source->end)
			telemetry->source->end(telemetry->source, telemetry->ended % PQ_FRAME_RING);
		telemetry->ended++;
	}
	begin_frame(telemetry, now_ns, slot);
}

/* Reading counters stalls the GPU, so the scope's timestamps lie inside its query. */
uint32_t
pq_telemetry_begin_gpu_scope(struct pq_telemetry *telemetry, bool is_counted)
{
	struct pq_frame_slot *slot = telemetry->current;
	struct pq_counter_source *source = telemetry->source;

	if (slot->gpu_scope_count == telemetry->options.max_scopes)
		return 0;

	struct pq_gpu_scope *scope = &slot->gpu_scopes[slot->gpu_scope_count++];
	*scope = (struct pq_gpu_scope){ .is_counted = is_counted };
	if (is_counted && source && source->begin && slot->query_count < PQ_MAX_COUNTED_SCOPES &&
	    telemetry->queries_taken - telemetry->queries_read < PQ_SCOPE_QUERIES) {
		telemetry->queries_taken++;
		slot->open_queries |= 1u << slot->query_count;
		scope->query = (uint8_t)++slot->query_count;
		clear_counters(telemetry, slot, scope->query);
		source->begin(source, locate_query(slot, scope->query));
	}
	stamp(telemetry, &scope->begin, NULL);
	return slot->gpu_scope_count;
}

void
pq_telemetry_end_gpu_scope(struct pq_telemetry *telemetry, uint32_t gpu_scope)
{
	struct pq_gpu_scope *scope = &telemetry->current->gpu_scopes[gpu_scope - 1];

	stamp(telemetry, &scope->end, NULL);
	if (scope->query)
		end_query(telemetry, telemetry->current, scope->query);
}

const struct pq_frame *
pq_telemetry_poll(struct pq_telemetry *telemetry)
{
	if (!telemetry)
		return NULL;
	pq_store(&telemetry->released, telemetry->released + telemetry->has_lent);
	telemetry->has_lent = telemetry->released < pq_load(&telemetry->delivered);
	return telemetry->has_lent ? &telemetry->outbox[telemetry->released % PQ_FRAME_RING].frame
				   : NULL;
}

/* The nearest rank, by bisection: qsort() may allocate. */
int
pq_telemetry_get_percentile(const struct pq_telemetry *telemetry, double percent,
			    uint64_t *frame_ns)
{
	uint64_t times[PQ_FRAME_HISTORY];
	uint64_t low = 0, high = 0;
	uint64_t frames = telemetry ? pq_load(&telemetry->frame_count) : 0;
	size_t count = MIN(frames, PQ_FRAME_HISTORY);

	if (!(percent >= 0 && percent <= 100))
		return -EINVAL;
	if (!count)
		return -ENODATA;
	for (size_t i = 0; i < count; i++) {
		times[i] = pq_load(&telemetry->frame_times_ns[i]);
		high = MAX(high, times[i]);
	}
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		size_t within = 0;

		for (size_t i = 0; i < count; i++)
			within += times[i] <= middle;
		if (within && (double)within * 100 >= percent * (double)count)
			high = middle;
		else
			low = middle + 1;
	}
	*frame_ns = low;
	return 0;
}
