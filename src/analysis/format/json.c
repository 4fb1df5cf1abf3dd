/* Puts the commas and colons between JSON's values. */
#include "analysis/format/json.h"

/* Nearly every key and name is plain and shorter than this, and is copied at once. */
#define SHORT_BYTES 64

static inline void
put_string(struct pen *pen, const char *text)
{
	char *to = pen_reserve(pen, SHORT_BYTES + 2);
	size_t length = 0;

	for (; pen_is_plain(text[length]) && length < SHORT_BYTES; length++)
		to[1 + length] = text[length];
	if (text[length]) {
		pen_put_escaped(pen, text, ESCAPE_JSON);
		return;
	}
	to[0] = to[1 + length] = '"';
	pen_advance(pen, to + length + 2);
}

static inline void
put_mark(const struct json *json, char mark)
{
	char *to = pen_reserve(json->pen, 2);

	to[0] = mark;
	to[1] = ' ';
	pen_advance(json->pen, to + 1 + json->is_spaced);
}

static void
json_key(struct json *json, const char *key)
{
	if (json->needs_comma)
		put_mark(json, ',');
	if (key) {
		put_string(json->pen, key);
		put_mark(json, ':');
	}
	json->needs_comma = true;
}

void
json_break(struct json *json, const char *space)
{
	if (json->needs_comma)
		pen_put_char(json->pen, ',');
	for (; *space; space++)
		pen_put_char(json->pen, *space);
	json->needs_comma = false;
}

void
json_begin(struct json *json, const char *key, char bracket)
{
	json_key(json, key);
	pen_put_char(json->pen, bracket);
	json->needs_comma = false;
}

void
json_end(struct json *json, char bracket)
{
	pen_put_char(json->pen, bracket);
	json->needs_comma = true;
}

void
json_cell(struct json *json, const char *key, struct cell cell)
{
	json_key(json, key);
	pen_put_json_cell(json->pen, &cell);
}

void
json_text(struct json *json, const char *key, const char *text)
{
	json_key(json, key);
	if (text)
		put_string(json->pen, text);
	else
		pen_put(json->pen, "null");
}

void
json_uint(struct json *json, const char *key, uint64_t value)
{
	json_key(json, key);
	if (value != UINT64_MAX)
		pen_advance(json->pen, digits_put_uint(pen_reserve(json->pen, DIGITS_MAX), value));
	else
		pen_put(json->pen, "null");
}

void
json_flags(struct json *json, const char *key, uint32_t flags)
{
	json_begin(json, key, '[');
	pen_put_flags(json->pen, flags, "\"", json->is_spaced ? ", " : ",");
	json_end(json, ']');
}
