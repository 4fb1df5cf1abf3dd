/* What runs on the render thread, and the other calls that must be as cheap. */
#include "perfquery/telemetry/telemetry.h"

#define CACHE_LINE_BYTES 64

/* The worker had every slot last, so each is in another core's cache. */
static void
prefetch(const void *slot, size_t size_bytes)
{
	for (size_t at = 0; at < size_bytes + CACHE_LINE_BYTES; at += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)slot + at, 1);
}

/* If the pool is full the targets stay 0, which is unknown. */
static void
stamp(struct pq_telemetry *telemetry, uint64_t *first, uint64_t *second)
{
	if (!telemetry->pool || pq_gl_pool_stamp(telemetry->pool))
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

/* Hands frames before number @end in the ring to the worker, as far as the GPU has got. */
static void
resolve(struct pq_telemetry *telemetry, uint64_t end, bool wait)
{
	struct pq_counter_source *source = telemetry->source;

	while (telemetry->resolved < end) {
		size_t index = telemetry->resolved % PQ_FRAME_RING;
		struct pq_frame_slot *slot = &telemetry->ring[index];

		if (!collect_stamps(telemetry, slot->stamps_needed, wait) ||
		    (source && source->read && !source->read(source, index, wait, slot->counters)))
			return;
		pq_store(&telemetry->resolved, telemetry->resolved + 1);
	}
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

	prefetch(next, sizeof(*next));
	telemetry->current = slot;
	telemetry->frame_start_ns = now_ns;
	if (slot) {
		slot->frame.number = telemetry->frame_count;
		slot->frame.start_ns = now_ns;
		slot->frame.scope_count = slot->frame.flags = 0;
		slot->gpu_begin = slot->gpu_end = 0;
		for (size_t i = 0; i < telemetry->counter_count; i++)
			slot->counters[i] = PQ_UNKNOWN_MEASURE;
	}
	if (slot || previous)
		stamp(telemetry, slot ? &slot->gpu_begin : NULL,
		      previous ? &previous->gpu_end : NULL);
	if (previous && telemetry->pool)
		previous->stamps_needed = telemetry->pool->taken;
	if (slot && telemetry->source && telemetry->source->begin)
		telemetry->source->begin(telemetry->source, index);
}

void
pq_telemetry_start_marks(struct pq_telemetry *telemetry)
{
	begin_frame(telemetry, monotonic_ns(), NULL);
}

void
pq_telemetry_finish_marks(struct pq_telemetry *telemetry)
{
	resolve(telemetry, telemetry->ended, true);
}

void
pq_telemetry_mark_frame(struct pq_telemetry *telemetry)
{
	if (!telemetry)
		return;
	while (telemetry->depth)
		pq_telemetry_end_scope(telemetry);

	struct pq_frame_slot *slot = telemetry->current;
	uint64_t now_ns = monotonic_ns();
	uint64_t cpu_ns = now_ns - telemetry->frame_start_ns;

	pq_store(&telemetry->frame_times_ns[telemetry->frame_count % PQ_FRAME_HISTORY], cpu_ns);
	pq_store(&telemetry->frame_count, telemetry->frame_count + 1);
	/* Before the new stamp: asking for one that is not submitted makes drivers flush. */
	resolve(telemetry, telemetry->ended - (telemetry->pool && telemetry->ended), false);
	if (slot) {
		slot->frame.cpu_ns = cpu_ns;
		if (telemetry->source && telemetry->source->end)
			telemetry->source->end(telemetry->source, telemetry->ended % PQ_FRAME_RING);
		telemetry->ended++;
	}
	begin_frame(telemetry, now_ns, slot);
}

void
pq_telemetry_begin_scope(struct pq_telemetry *telemetry, const char *name)
{
	if (!telemetry)
		return;

	struct pq_frame_slot *frame = telemetry->current;
	size_t depth = telemetry->depth++;
	bool fits = frame && depth < PQ_SCOPE_MAX_DEPTH &&
		    frame->frame.scope_count < telemetry->options.max_scopes;
	struct pq_scope_slot *slot = fits ? &frame->scopes[frame->frame.scope_count++] : NULL;

	if (depth < PQ_SCOPE_MAX_DEPTH)
		telemetry->open_scopes[depth] = slot;
	if (!slot) {
		if (frame)
			frame->frame.flags |= PQ_RESULT_TRUNCATED;
		return;
	}

	/* The first scopes of a frame are far apart in the ring; later ones follow each other. */
	if (frame->frame.scope_count == 1)
		prefetch(telemetry->ring[(telemetry->ended + 1) % PQ_FRAME_RING].scopes,
			 2 * sizeof(*slot));
	prefetch(slot + 2, sizeof(*slot));

	size_t length = name ? strnlen(name, sizeof(slot->name) - 1) : 0;
	while (length && (name[length] & 0xc0) == 0x80) /* never cut a UTF-8 sequence */
		length--;
	memcpy(slot->name, name ? name : "", length);
	slot->name[length] = '\0';
	slot->scope.depth = depth;
	slot->gpu_begin = slot->gpu_end = 0;
	stamp(telemetry, &slot->gpu_begin, NULL);
	slot->scope.start_ns = monotonic_ns();
}

void
pq_telemetry_end_scope(struct pq_telemetry *telemetry)
{
	if (!telemetry || !telemetry->depth || --telemetry->depth >= PQ_SCOPE_MAX_DEPTH)
		return;

	struct pq_scope_slot *slot = telemetry->open_scopes[telemetry->depth];
	if (!slot)
		return;
	slot->scope.cpu_ns = monotonic_ns() - slot->scope.start_ns;
	stamp(telemetry, &slot->gpu_end, NULL);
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
