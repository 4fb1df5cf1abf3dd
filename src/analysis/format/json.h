/* The one writer of JSON. It can stand inside a <script> element. @key is NULL within arrays. */
#pragma once

#include "analysis/format/pen.h"

struct json {
	struct pen *pen;
	bool is_spaced; /* after commas and colons */
	bool needs_comma;
};

/* Puts @space, such as a line's end, before the next value. */
void
json_break(struct json *json, const char *space);

/* @bracket is '{' or '[', and then its partner. */
void
json_begin(struct json *json, const char *key, char bracket);
void
json_end(struct json *json, char bracket);

/* An unknown or absent cell becomes null. */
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
