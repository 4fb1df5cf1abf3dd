#include "layer/drm/queue-sink.h"

#include "layer/drm/hook.h"

static const struct pq_sink *
get_inner(void *user)
{
	return pq_batch_get_sink(((struct queue_sink *)user)->batch);
}

static int
alloc_buffer(void *user, size_t size_bytes, struct pq_buffer *buffer)
{
	const struct pq_sink *inner = get_inner(user);

	return inner->alloc(inner->user, size_bytes, buffer);
}

static void
free_buffer(void *user, struct pq_buffer *buffer)
{
	const struct pq_sink *inner = get_inner(user);

	inner->free(inner->user, buffer);
}

int
queue_sink_get_context(void *user, uint32_t *id)
{
	const struct pq_sink *inner = get_inner(user);

	return inner->get_context(inner->user, id);
}

int
queue_sink_emit(void *user, const struct pq_commands *commands, uint64_t *batch)
{
	const struct pq_sink *inner = get_inner(user);

	layer_drm_pause();

	int ret = inner->emit(inner->user, commands, batch);
	ret = ret ? ret : pq_batch_flush(((struct queue_sink *)user)->batch);
	layer_drm_resume();
	return ret;
}

static int
flush_nothing(void *user)
{
	return 0;
}

int
queue_sink_wait(void *user, const struct pq_buffer *buffer, uint64_t timeout_ns)
{
	const struct pq_sink *inner = get_inner(user);

	return inner->wait(inner->user, buffer, timeout_ns);
}

struct pq_sink
queue_sink_get_functions(struct queue_sink *sink)
{
	return (struct pq_sink){
		.size = sizeof(struct pq_sink),
		.user = sink,
		.flags = PQ_SINK_SEPARATE_BATCH,
		.alloc = alloc_buffer,
		.free = free_buffer,
		.get_context = queue_sink_get_context,
		.emit = queue_sink_emit,
		.flush = flush_nothing,
		.wait = queue_sink_wait,
	};
}
