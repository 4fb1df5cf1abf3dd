/* The names and shader sources of a call log, each kept once. A zeroed one is empty. */
#pragma once

#include "util/id-map.h"

struct call_texts {
	struct id_map strings;
	struct id_map sources;
};

/* The one empty text. */
extern const char call_texts_empty[];

/*
 * Of the text that ends at a NUL or after @size_bytes. If it @is_split, it is a scope's path, and a
 * second text follows. NULL if memory ran out.
 */
const char *
call_texts_intern(struct call_texts *texts, const char *bytes, size_t size_bytes, bool is_split);

/* Takes a piece of a source. Returns 0 or -ENOMEM. */
int
call_texts_add_source(struct call_texts *texts, uint64_t shader, size_t offset, const char *bytes,
		      size_t size_bytes);

/* NULL if there is none. */
const char *
call_texts_get_source(const struct call_texts *texts, uint64_t shader);

void
call_texts_release(struct call_texts *texts);
