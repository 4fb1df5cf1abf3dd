#include "analysis/html/json.h"

/* A '<' can only be part of a string, where "</script" or "<!--" would confuse the HTML parser. */
static ssize_t
pass_on(void *cookie, const char *text, size_t size_bytes)
{
	struct json *json = cookie;
	const char *end = text + size_bytes;

	for (const char *angle; (angle = memchr(text, '<', end - text)); text = angle + 1) {
		fwrite(text, 1, angle - text, json->file);
		fputs("\\u003c", json->file);
		json->passed_bytes += strlen("u003c");
	}
	fwrite(text, 1, end - text, json->file);
	json->passed_bytes += size_bytes;
	return ferror(json->file) ? 0 : (ssize_t)size_bytes;
}

struct json *
json_open(FILE *file)
{
	struct json *json = calloc(1, sizeof(*json));
	FILE *filter =
		json ? fopencookie(json, "w", (cookie_io_functions_t){ .write = pass_on }) : NULL;

	if (!filter) {
		free(json);
		return NULL;
	}
	setbuf(filter, NULL);
	pen_init(&json->pen, filter);
	json->file = file;
	return json;
}

int
json_close(struct json *json)
{
	int ret = pen_flush(&json->pen);

	fclose(json->pen.file);
	free(json);
	return ret;
}

static void
begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		pen_put(&json->pen, ",");
	if (key) {
		pen_put_escaped(&json->pen, key, ESCAPE_JSON);
		pen_put(&json->pen, ":");
	}
	json->needs_comma = true;
}

void
json_begin(struct json *json, const char *key, const char *bracket)
{
	begin_value(json, key);
	pen_put(&json->pen, bracket);
	json->needs_comma = false;
}

void
json_end(struct json *json, const char *bracket)
{
	pen_put(&json->pen, bracket);
	json->needs_comma = true;
}

void
json_cell(struct json *json, const char *key, struct cell cell)
{
	begin_value(json, key);
	if (cell.type == CELL_ABSENT) {
		pen_put(&json->pen, "null");
	} else if (cell.type == CELL_NULL) {
		pen_put(&json->pen, "{\"reason\":");
		pen_put_escaped(&json->pen, cell.text ? cell.text : "", ESCAPE_JSON);
		pen_put(&json->pen, "}");
	} else if (cell.type == CELL_JSON) {
		pen_put_escaped(&json->pen, cell.text, ESCAPE_JSON);
	} else {
		pen_put_json_cell(&json->pen, &cell);
	}
}

void
json_text(struct json *json, const char *key, const char *text)
{
	json_cell(json, key, text ? cell_text(text) : (struct cell){ 0 });
}

void
json_uint(struct json *json, const char *key, uint64_t value)
{
	json_cell(json, key, value != UINT64_MAX ? cell_uint(value) : (struct cell){ 0 });
}

void
json_flags(struct json *json, const char *key, uint32_t flags)
{
	json_begin(json, key, "[");
	pen_put_flags(&json->pen, flags, "\"", ",");
	json_end(json, "]");
}
