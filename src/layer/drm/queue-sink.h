/* A sink whose commands go into batches of their own, on a hardware queue of the driver's. */
#pragma once

#include <perfquery/query.h>

struct queue_sink {
	struct pq_batch *batch; /* from pq_batch_attach() */
};

/* Their `user` is @sink. Each batch is submitted at once, ahead of the driver's next. */
struct pq_sink
queue_sink_get_functions(struct queue_sink *sink);

/* Some of those, for a sink that begins with a queue_sink and adds to them. */
int
queue_sink_get_context(void *user, uint32_t *id);
int
queue_sink_emit(void *user, const struct pq_commands *commands, uint64_t *batch);
int
queue_sink_wait(void *user, const struct pq_buffer *buffer, uint64_t timeout_ns);
