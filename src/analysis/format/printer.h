/* What the sinks of output_open() share. */
#pragma once

#include "analysis/format/json.h"
#include "analysis/rows.h"

struct printer {
	struct row_sink sink;
	enum output_format format;
	struct table table;
	size_t row_count; /* since begin */
	uint32_t device_flags, row_flags;
	bool has_header, has_spreads, has_aliases;
	struct rows held;    /* notes, and a table's first rows */
	size_t *widths;	     /* of a table's columns, once they are fixed; 0 hides one */
	struct rows reasons; /* as notes: why a table's columns had unknown values */
	struct json json;
	struct pen pen;
};

struct printer_format {
	int (*row)(struct printer *printer, const struct row *row);
	int (*end)(struct printer *printer, uint32_t flags);
};

extern const struct printer_format printer_table, printer_csv, printer_json;

/* A note's name without "[]". True if it had that. */
static inline bool
printer_get_note_name(const struct rows_note *note, char name[64])
{
	size_t length = strlen(note->name);
	bool is_list = length > 2 && strcmp(note->name + length - 2, "[]") == 0;

	snprintf(name, 64, "%.*s", (int)length - (is_list ? 2 : 0), note->name);
	return is_list;
}
