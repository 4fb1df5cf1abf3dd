#pragma once

#include <perfquery/stream.h>

#include "perfquery/device-private.h"

/*
 * Hands @tap the reports of every read from now on, starting at once with the last one drained.
 * An error that it returns ends the stream. Returns what that first call did.
 */
int
pq_stream_set_tap(struct pq_stream *stream,
		  int (*tap)(void *user, const struct pq_kernel_reports *reports), void *user);

/* Those of the whole interval that has not been read yet. */
uint32_t
pq_stream_get_flags(const struct pq_stream *stream);

/* The period that the hardware really uses. */
uint64_t
pq_stream_get_period_ns(const struct pq_stream *stream);

/* Like pq_stream_open(), but gives -EPERM, not logged, if the open alone lacks privilege. */
int
pq_stream_try_open(struct pq_device *device, const struct pq_stream_options *options,
		   struct pq_stream **out);
