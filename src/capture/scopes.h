/* The scopes that are open in one stream of commands. A zeroed one has none. */
#pragma once

#include "perfquery/recording/scope-path.h"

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
