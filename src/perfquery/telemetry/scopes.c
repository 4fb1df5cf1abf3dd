/* What any thread may mark: scopes and values. */
#include "perfquery/layer-hooks.h"
#include "perfquery/telemetry/telemetry.h"

static void
note_truncation(struct pq_telemetry *telemetry, uint32_t frame)
{
	uint32_t *noted = &telemetry->truncated_frames[frame % (2 * PQ_FRAME_RING)];

	if (pq_load(noted) != frame + 1)
		pq_store(noted, frame + 1);
}

static inline void
follow_frame(struct pq_queue *queue, uint32_t frame)
{
	if (queue->frame == frame)
		return;
	queue->frame = frame;
	queue->scope_count = queue->value_count = 0;
}

static inline bool
has_gpu(const struct pq_telemetry *telemetry, const struct pq_queue *queue)
{
	return telemetry->has_gpu_scopes && queue == pq_load(&telemetry->render_queue);
}

static inline __attribute__((always_inline)) void
begin(struct pq_telemetry *telemetry, const char *name, bool is_counted)
{
	if (telemetry->has_recorder)
		perfquery_layer_begin_scope(name);

	struct pq_queue *queue = pq_queues_get(telemetry);
	const struct pq_frame_state frame = pq_telemetry_get_frame(telemetry);
	if (!queue) {
		note_truncation(telemetry, frame.number);
		return;
	}

	uint32_t depth = queue->depth++;
	follow_frame(queue, frame.number);
	if (frame.is_left_out || depth != queue->kept_depth || depth == PQ_SCOPE_MAX_DEPTH ||
	    queue->scope_count == telemetry->options.max_scopes || !pq_queue_has_room(queue)) {
		note_truncation(telemetry, frame.number);
		pq_queue_commit(queue, 0);
		return;
	}

	struct pq_event *event = pq_queue_start_event(queue, PQ_EVENT_BEGIN, frame.number, name);
	queue->kept_depth++;
	queue->scope_count++;
	queue->gpu_scopes[depth] = event->gpu_scope =
		has_gpu(telemetry, queue) ? pq_telemetry_begin_gpu_scope(telemetry, is_counted) : 0;
	event->time_ns = monotonic_ns();
	pq_queue_commit(queue, event->size_bytes);
}

void
pq_telemetry_begin_scope(struct pq_telemetry *telemetry, const char *name)
{
	if (telemetry)
		begin(telemetry, name, false);
}

void
pq_telemetry_begin_counted_scope(struct pq_telemetry *telemetry, const char *name)
{
	if (telemetry)
		begin(telemetry, name, true);
}

static inline void
end(struct pq_telemetry *telemetry, struct pq_queue *queue)
{
	if (queue->depth-- > queue->kept_depth) {
		pq_queue_commit(queue, 0);
		return;
	}

	struct pq_event *event = pq_queue_at(queue, queue->head);
	uint32_t gpu_scope = queue->gpu_scopes[--queue->kept_depth];

	event->time_ns = monotonic_ns();
	event->frame = pq_telemetry_get_frame(telemetry).number;
	event->type = PQ_EVENT_END;
	event->size_bytes = PQ_END_EVENT_BYTES;
	if (gpu_scope && has_gpu(telemetry, queue))
		pq_telemetry_end_gpu_scope(telemetry, gpu_scope);
	pq_queue_commit(queue, PQ_END_EVENT_BYTES);
}

void
pq_telemetry_end_scope(struct pq_telemetry *telemetry)
{
	if (!telemetry)
		return;

	struct pq_queue *queue = pq_queues_get(telemetry);
	if (queue && queue->depth)
		end(telemetry, queue);
	else if (queue)
		pq_queue_commit(queue, 0);
	if (telemetry->has_recorder)
		perfquery_layer_end_scope();
}

void
pq_telemetry_set_value(struct pq_telemetry *telemetry, const char *name, double value)
{
	if (!telemetry)
		return;
	if (telemetry->has_recorder)
		perfquery_layer_set_value(name, value);
	if (!telemetry->writer)
		return;

	struct pq_queue *queue = pq_queues_get(telemetry);
	const struct pq_frame_state frame = pq_telemetry_get_frame(telemetry);
	if (!queue) {
		note_truncation(telemetry, frame.number);
		return;
	}
	follow_frame(queue, frame.number);
	if (frame.is_left_out || queue->value_count == telemetry->options.max_scopes ||
	    !pq_queue_has_room(queue)) {
		note_truncation(telemetry, frame.number);
		pq_queue_commit(queue, 0);
		return;
	}

	struct pq_event *event = pq_queue_start_event(queue, PQ_EVENT_VALUE, frame.number, name);
	queue->value_count++;
	event->value = value;
	event->time_ns = monotonic_ns();
	pq_queue_commit(queue, event->size_bytes);
}
