/* The open scopes, as records name them. A zeroed path is empty, and nothing here allocates. */
#pragma once

#include "util/util.h"

#define PQ_SCOPE_PATH_DEPTH 64
#define PQ_SCOPE_PATH_BYTES 2048

struct pq_scope_path {
	uint32_t depth;
	uint32_t ends[PQ_SCOPE_PATH_DEPTH + 1]; /* the text's length at each depth, from 0 */
	char text[PQ_SCOPE_PATH_BYTES];
};

/* Closes the scopes past @depth. */
static inline void
pq_scope_path_cut(struct pq_scope_path *path, uint32_t depth)
{
	path->depth = depth;
	path->text[path->ends[depth]] = '\0';
}

/* Opens a scope, with as much of its name as fits. False if none of it does. */
static inline bool
pq_scope_path_push(struct pq_scope_path *path, const char *name, size_t length)
{
	uint32_t start = path->ends[path->depth] + (path->depth > 0);

	if (path->depth == PQ_SCOPE_PATH_DEPTH || start + 1 >= sizeof(path->text))
		return false;
	length = MIN(length, sizeof(path->text) - 1 - start);
	path->text[path->ends[path->depth]] = '/';
	memcpy(path->text + start, name, length);
	path->ends[path->depth + 1] = start + (uint32_t)length;
	pq_scope_path_cut(path, path->depth + 1);
	return true;
}

/* With its NUL. */
static inline size_t
pq_scope_path_get_size_bytes(const struct pq_scope_path *path)
{
	return path->ends[path->depth] + 1;
}
