#include <math.h>

#include "analysis/format/printer.h"

static void
put_key(struct pen *pen, const char *name, bool *is_first)
{
	if (!*is_first)
		pen_put(pen, ", ");
	*is_first = false;
	pen_put_escaped(pen, name, ESCAPE_JSON);
	pen_put(pen, ": ");
}

static void
put_opening(struct printer *printer)
{
	struct pen *pen = &printer->pen;

	pen_put(pen, "{\"schema\": 1, \"devices\": [");
	for (size_t i = 0; i < printer->table.device_count; i++) {
		const struct table_device *device = &printer->table.devices[i];

		pen_put(pen, i ? ", {\"platform\": " : "{\"platform\": ");
		pen_put_json_cell(pen, &cell_text(device->platform));
		pen_put(pen, device->is_simulated ? ", \"simulated\": true}"
						  : ", \"simulated\": false}");
	}
	pen_put(pen, "], \"rows\": [");
}

/* Returns whether it wrote nothing. */
static bool
put_members(struct printer *printer, const struct row *row, bool of_counters)
{
	bool is_first = true;

	for (size_t i = 0; i < printer->table.column_count; i++) {
		const struct column *column = &printer->table.columns[i];

		if ((column->kind == COLUMN_COUNTER) != of_counters || !row->cells[i].type)
			continue;
		put_key(&printer->pen, column->name, &is_first);
		pen_put_json_cell(&printer->pen, &row->cells[i]);
	}
	return is_first;
}

static void
put_reasons(struct printer *printer, const struct row *row)
{
	bool is_first = true;

	for (size_t i = 0; i < printer->table.column_count; i++) {
		const struct cell *cell = &row->cells[i];
		bool has_reason = cell->type == CELL_NULL && cell->text;

		if (cell->type != CELL_NULL && (cell->type != CELL_REAL || isfinite(cell->real)))
			continue;
		put_key(&printer->pen, printer->table.columns[i].name, &is_first);
		pen_put_escaped(&printer->pen, has_reason ? cell->text : "it is not defined here",
				ESCAPE_JSON);
	}
}

static void
put_spreads(struct printer *printer, const struct row *row)
{
	bool is_first = true;

	for (size_t i = 0; i < printer->table.column_count; i++) {
		if (row->spreads[i] >= 0) {
			put_key(&printer->pen, printer->table.columns[i].name, &is_first);
			pen_put_json_cell(&printer->pen, &cell_real(row->spreads[i]));
		}
	}
}

static int
put_row(struct printer *printer, const struct row *row)
{
	const struct table *table = &printer->table;
	struct pen *pen = &printer->pen;

	if (printer->row_count)
		pen_put(pen, ",");
	else
		put_opening(printer);
	pen_put(pen, printer->format == OUTPUT_JSON ? "\n  {" : "{");

	bool is_first = put_members(printer, row, false);
	if (table->column_count && table->columns[table->column_count - 1].kind == COLUMN_COUNTER) {
		put_key(pen, "counters", &is_first);
		pen_put(pen, "{");
		put_members(printer, row, true);
		pen_put(pen, "}");
	}
	put_key(pen, "reasons", &is_first);
	pen_put(pen, "{");
	put_reasons(printer, row);
	if (row->spreads) {
		pen_put(pen, "}, \"spread\": {");
		put_spreads(printer, row);
	}
	pen_put(pen, "}, \"flags\": [");
	pen_put_flags(pen, row->flags, "\"", ", ");
	pen_put(pen, "]}");
	return 0;
}

/* Of the notes that share a name, the first stands for all. */
static void
put_note(struct printer *printer, const struct rows_note *note)
{
	struct pen *pen = &printer->pen;
	char name[64];
	bool is_list = printer_get_note_name(note, name);
	bool is_first = false;

	for (const struct rows_note *other = printer->held.notes.items; other < note; other++) {
		if (strcmp(other->name, note->name) == 0)
			return;
	}
	put_key(pen, name, &is_first);
	if (!is_list) {
		pen_put_json_cell(pen, &note->value);
		return;
	}
	array_for_each(other, &printer->held.notes) {
		if (strcmp(other->name, note->name) == 0) {
			pen_put(pen, other == note ? "[" : ", ");
			pen_put_json_cell(pen, &other->value);
		}
	}
	pen_put(pen, "]");
}

static int
end(struct printer *printer, uint32_t flags)
{
	struct pen *pen = &printer->pen;

	if (!printer->row_count)
		put_opening(printer);
	pen_put(pen, printer->format == OUTPUT_JSON ? "\n]" : "]");
	array_for_each(note, &printer->held.notes)
		put_note(printer, note);
	pen_put(pen, ", \"flags\": [");
	pen_put_flags(pen, flags | printer->row_flags, "\"", ", ");
	pen_put(pen, "]}\n");
	return 0;
}

const struct printer_format printer_json = { put_row, end };
