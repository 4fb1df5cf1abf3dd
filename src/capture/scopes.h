/*
 * Scopes: the debug groups of a stream of commands, and those that an engine marks on a thread. On
 * a thread that has both, they nest in one path.
 */
#pragma once

#include "perfquery/recording/scope-path.h"

/* Those that are open. A zeroed one has none. */
struct capture_scopes {
	struct pq_scope_path path;
	uint32_t depth; /* may be more than the path holds */
	uint32_t change_count;
	uint64_t starts_ns[PQ_SCOPE_PATH_DEPTH];
};

void
capture_scopes_push(struct capture_scopes *scopes, const char *name, size_t length,
		    uint64_t now_ns);

/* Records the innermost scope, if there is one. */
void
capture_scopes_pop(struct capture_scopes *scopes, uint32_t process, uint32_t thread,
		   uint64_t now_ns);

/* The scopes that this thread's calls in the stream of @scopes are in. */
const struct capture_scopes *
capture_scopes_get_current(const struct capture_scopes *scopes);

/* Those of the engine on this thread, to push on. NULL if memory ran out. */
struct capture_scopes *
capture_scopes_obtain_engines(void);

void
capture_scopes_pop_engines(uint64_t now_ns);
