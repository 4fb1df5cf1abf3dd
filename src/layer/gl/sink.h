/* Snapshots in small batches of our own, on the hardware context of an unmodified driver. */
#pragma once

#include <perfquery/query.h>

#include "perfquery/gl/functions.h"

/* The current context's, for layer_queue_put(); or NULL. It has the driver submit a few batches. */
struct layer_queue *
layer_gl_find_queue(const struct pq_gl *gl);

/* Returns once the driver has handed all the current context's commands to the kernel. */
void
layer_gl_submit_work(void);

/* Whether the context is an Intel driver's that sends its dispatches to another queue. */
bool
layer_gl_computes_aside(const struct pq_gl *gl);

/* For the current GL context, with its sampler. NULL unless it runs on a GPU with OA counters. */
struct layer_sink *
layer_sink_create(const struct pq_gl *gl, struct pq_sampler **sampler);

/* After its sampler. Makes no GL call. */
void
layer_sink_destroy(struct layer_sink *sink);

/* Grows whenever the driver sends work to another hardware context that no snapshot follows. */
uint64_t
layer_sink_count_side_submissions(const struct layer_sink *sink);

/* Around a dispatch of the program's. Both accept NULL. */
void
layer_sink_begin_dispatch(struct layer_sink *sink);
void
layer_sink_end_dispatch(struct layer_sink *sink);

/* Sleeps, for a few seconds at most, until the GPU has taken every snapshot. Accepts NULL. */
void
layer_sink_await_snapshots(struct layer_sink *sink);

/* NULL if there is no sink. */
struct pq_device *
layer_sink_get_device(const struct layer_sink *sink);
