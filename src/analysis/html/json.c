#include "analysis/html/json.h"

struct json *
json_open(FILE *file)
{
	struct json *json = calloc(1, sizeof(*json));

	if (json)
		pen_init(&json->pen, file);
	return json;
}

int
json_close(struct json *json)
{
	int ret = pen_flush(&json->pen);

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
