/* Writes a draw's state as groups of named values. Each group is put into words once a frame. */
#pragma once

#include "capture/thread.h"
#include "perfquery/recording/state-records.h"

struct capture_group;

/* Of one stream of commands. A zeroed one is ready for use. */
struct capture_draw_state {
	uint32_t frame, thread;
	struct id_map written; /* the groups that the thread has written in that frame */
	size_t count;
	uint64_t groups[PQ_STATE_MAX_GROUPS];
};

/* It gives the title and the values, and is called again if they are new. */
typedef void (*capture_describer)(struct capture_group *group, const void *data);

void
capture_draw_state_begin(struct capture_draw_state *state, const struct capture_thread *thread);
void
capture_draw_state_add(struct capture_draw_state *state, capture_describer describe,
		       const void *data);

/* For the call that began then. */
void
capture_draw_state_end(struct capture_draw_state *state, uint64_t start_ns);

void
capture_draw_state_release(struct capture_draw_state *state);

/* For describers. The format may have only %d, %u, %g and %s. */
PRINTF_LIKE(3)
void
capture_group_put(struct capture_group *group, enum pq_state_tag tag, const char *format, ...);

#define capture_group_set(group, name, ...)                                                        \
	(capture_group_put(group, PQ_STATE_NAME, "%s", name),                                      \
	 capture_group_put(group, PQ_STATE_VALUE, __VA_ARGS__))

static inline void
capture_group_set_unknown(struct capture_group *group, const char *name, const char *reason)
{
	capture_group_put(group, PQ_STATE_NAME, "%s", name);
	capture_group_put(group, PQ_STATE_UNKNOWN, "%s", reason);
}
