/* How long each frame spent in each scope, and which of them holds a stutter's extra time. */
#pragma once

#include "analysis/model/frame.h"

/* False if memory ran out, here and in the next. */
bool
scope_times_add(struct frame_details *details, const struct pq_scope_record *scope,
		const char *path);

/* Once all are added. @before is the frame before, or NULL: it gets the time that lies in it. */
bool
scope_times_finish(struct frame *frame, struct frame *before);

/*
 * Gives a stutter's causes on the CPU their scopes, by comparison with @count usual frames. A frame
 * that has no calls gets its one cause here, if a scope holds the time.
 */
void
scope_times_explain(struct frame *frame, const struct frame *const *usual, size_t count);
