/* The open scopes, as records name them. A zeroed path is empty, and nothing here allocates. */
#pragma once

#include "util/util.h"

#define PQ_SCOPE_PATH_DEPTH 64
#define PQ_SCOPE_PATH_BYTES 2048

struct pq_scope_path {
	uint32_t depth;
	uint32_t ends[PQ_SCOPE_PATH_DEPTH + 1]; /* the text's length at each depth, from 0 */
	uint32_t split_depth; /* from which on a name has a '/' of its own; 0 if none has */
	uint32_t size_bytes;
	char text[2 *
		  PQ_SCOPE_PATH_BYTES]; /* as in a record, of the SPLIT type with a split_depth */
};

/* Closes the scopes past @depth. */
static inline void
pq_scope_path_cut(struct pq_scope_path *path, uint32_t depth)
{
	char *end = path->text + path->ends[depth];

	path->depth = depth;
	path->split_depth = path->split_depth <= depth ? path->split_depth : 0;
	*end = '\0';
	for (uint32_t at = 0, next = 1; path->split_depth && at < path->ends[depth]; at++) {
		if (path->text[at] != '/')
			continue;
		*++end = at == path->ends[next] ? '/' : '-';
		next += at == path->ends[next];
	}
	path->size_bytes = (uint32_t)(end + 1 - path->text);
}

/* Opens a scope, with as much of its name as fits. False if none of it does. */
static inline bool
pq_scope_path_push(struct pq_scope_path *path, const char *name, size_t length)
{
	uint32_t start = path->ends[path->depth] + (path->depth > 0);

	if (path->depth == PQ_SCOPE_PATH_DEPTH || start + 1 >= PQ_SCOPE_PATH_BYTES)
		return false;
	length = MIN(length, PQ_SCOPE_PATH_BYTES - 1 - start);
	path->text[path->ends[path->depth]] = '/';
	memcpy(path->text + start, name, length);
	if (!path->split_depth && memchr(name, '/', length))
		path->split_depth = path->depth + 1;
	path->ends[path->depth + 1] = start + (uint32_t)length;
	pq_scope_path_cut(path, path->depth + 1);
	return true;
}
