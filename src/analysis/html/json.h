/* Writes JSON that can stand inside a <script> element. @key is NULL within arrays. */
#pragma once

#include "analysis/format/pen.h"

struct json {
	struct pen pen;
	bool needs_comma;
};

/* NULL if memory ran out. */
struct json *
json_open(FILE *file);

/* Returns 0, or the negative errno of the first write that failed. */
int
json_close(struct json *json);

static inline uint64_t
json_get_size_bytes(const struct json *json)
{
	return json->pen.passed_bytes + json->pen.used;
}

/* @bracket is "{" or "[", and then its partner. */
void
json_begin(struct json *json, const char *key, const char *bracket);
void
json_end(struct json *json, const char *bracket);

/* An unknown cell becomes {"reason": ...}, an absent one null. */
void
json_cell(struct json *json, const char *key, struct cell cell);

/* NULL becomes null. */
void
json_text(struct json *json, const char *key, const char *text);

/* UINT64_MAX, which recordings use for unknown, becomes null. */
void
json_uint(struct json *json, const char *key, uint64_t value);

void
json_flags(struct json *json, const char *key, uint32_t flags);
