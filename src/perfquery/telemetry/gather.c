/* On the worker: joins the events in the threads' queues into a frame's scopes. */
#include "perfquery/telemetry/telemetry.h"

struct gathering {
	struct pq_telemetry *telemetry;
	const struct pq_frame_slot *slot;
	struct pq_gathered_frame *to;
};

static void
open_scope(struct pq_queue_reader *reader, const struct pq_event *event)
{
	uint32_t depth = reader->path.depth;
	struct pq_gathered_scope *open = &reader->open[depth];
	size_t length = strlen(event->name);

	open->scope = (struct pq_scope){ .depth = depth,
					 .start_ns = event->time_ns,
					 .gpu_ns = PQ_UNKNOWN_MEASURE,
					 .thread = reader->thread };
	open->order = reader->begun_count++;
	memcpy(open->name, event->name, length + 1);
	reader->gpu_scopes[depth] = event->gpu_scope;
	reader->begin_frames[depth] = event->frame;
	pq_scope_path_push(&reader->path, event->name, length);
}

_Static_assert(PQ_SCOPE_MAX_DEPTH *PQ_SCOPE_NAME_BYTES <= PQ_SCOPE_PATH_BYTES, "a path holds all");

static void
add_gpu_measures(const struct gathering *gathering, const struct pq_gpu_scope *gpu,
		 struct pq_scope *scope)
{
	size_t count = gathering->telemetry->counter_count;

	scope->gpu_ns = pq_telemetry_get_gpu_time(gathering->telemetry, gpu->begin, gpu->end,
						  scope->cpu_ns);
	if (!gpu->is_counted || !count)
		return;
	scope->counter_count = count;
	scope->counters = gathering->to->counters +
			  count * (gpu->query ? gpu->query : PQ_MAX_COUNTED_SCOPES + 1);
}

static void
close_scope(const struct gathering *gathering, struct pq_queue_reader *reader,
	    const struct pq_event *event)
{
	uint32_t depth = reader->path.depth - 1;
	struct pq_gathered_scope *open = &reader->open[depth];
	struct pq_gathered_frame *to = gathering->to;

	open->scope.cpu_ns = event->time_ns - open->scope.start_ns;
	if (reader->gpu_scopes[depth] && reader->begin_frames[depth] == (uint32_t)to->frame.number)
		add_gpu_measures(gathering,
				 &gathering->slot->gpu_scopes[reader->gpu_scopes[depth] - 1],
				 &open->scope);
	if (gathering->telemetry->writer)
		pq_telemetry_record_scope(gathering->telemetry, &to->frame, &open->scope,
					  &reader->path);
	if (!array_push(&to->scopes, *open))
		to->frame.flags |= PQ_RESULT_TRUNCATED;
	pq_scope_path_cut(&reader->path, depth);
}

static void
take_event(const struct gathering *gathering, struct pq_queue_reader *reader,
	   const struct pq_event *event)
{
	switch (event->type) {
	case PQ_EVENT_THREAD:
		reader->thread = event->thread;
		pq_scope_path_cut(&reader->path, 0);
		if (gathering->telemetry->writer)
			pq_telemetry_record_thread(gathering->telemetry, event);
		break;
	case PQ_EVENT_BEGIN:
		open_scope(reader, event);
		break;
	case PQ_EVENT_END:
		close_scope(gathering, reader, event);
		break;
	default:
		pq_telemetry_record_value(gathering->telemetry, &gathering->to->frame, event);
	}
}

static int
compare_scopes(const void *left, const void *right)
{
	return ORDER(((const struct pq_gathered_scope *)left)->order,
		     ((const struct pq_gathered_scope *)right)->order);
}

static void
drain(const struct gathering *gathering, struct pq_queue *queue)
{
	struct pq_telemetry *telemetry = gathering->telemetry;
	struct pq_gathered_frame *to = gathering->to;
	uint32_t head = pq_load(&queue->head), tail = queue->tail;
	size_t first = to->scopes.count;

	while (tail != head) {
		const struct pq_event *event = pq_queue_at(queue, tail);

		if ((int32_t)(event->frame - (uint32_t)to->frame.number) > 0)
			break;
		take_event(gathering, &telemetry->readers[queue - telemetry->queues], event);
		tail += event->size_bytes;
	}
	pq_store(&queue->tail, tail);
	if (to->scopes.count > first)
		qsort(to->scopes.items + first, to->scopes.count - first, sizeof(*to->scopes.items),
		      compare_scopes);
}

void
pq_telemetry_gather(struct pq_telemetry *telemetry, const struct pq_frame_slot *slot,
		    struct pq_gathered_frame *to)
{
	const struct gathering gathering = { telemetry, slot, to };
	uint32_t number = (uint32_t)slot->number;

	to->scopes.count = to->scope_list.count = 0;
	if (slot->queue)
		drain(&gathering, slot->queue);
	/* Queues are taken in order. */
	for (size_t i = 0;
	     i < telemetry->options.max_threads && pq_load(&telemetry->queues[i].thread); i++) {
		if (&telemetry->queues[i] != slot->queue)
			drain(&gathering, &telemetry->queues[i]);
	}
	array_for_each(each, &to->scopes) {
		each->scope.name = each->name;
		if (!array_push(&to->scope_list, &each->scope))
			to->frame.flags |= PQ_RESULT_TRUNCATED;
	}
	to->frame.scopes = to->scope_list.items;
	to->frame.scope_count = to->scope_list.count;
	if (pq_load(&telemetry->truncated_frames[number % (2 * PQ_FRAME_RING)]) == number + 1)
		to->frame.flags |= PQ_RESULT_TRUNCATED;
}
