/* Tables as JSON. */
#include <math.h>

#include "analysis/format/printer.h"

static void
put_opening(struct printer *printer)
{
	struct json *json = &printer->json;

	*json = (struct json){ &printer->pen, .is_spaced = true };
	json_begin(json, NULL, '{');
	json_uint(json, "schema", 1);
	json_begin(json, "devices", '[');
	for (size_t i = 0; i < printer->table.device_count; i++) {
		json_begin(json, NULL, '{');
		json_text(json, "platform", printer->table.devices[i].platform);
		json_cell(json, "simulated", cell_bool(printer->table.devices[i].is_simulated));
		json_end(json, '}');
	}
	json_end(json, ']');
	json_begin(json, "rows", '[');
}

/* Under the GPU's own name, and under each other that it was asked for by. */
static void
put_member(struct printer *printer, const struct column *column, struct cell cell)
{
	uint32_t others = column->aliases.asked & ~column->aliases.own;

	json_cell(&printer->json, column->name, cell);
	for (char name[NAME_LIST_NAME_BYTES]; others && column_next_alias(column, &others, name);)
		json_cell(&printer->json, name, cell);
}

static void
put_members(struct printer *printer, const struct row *row, bool of_counters)
{
	for (size_t i = 0; i < printer->table.column_count; i++) {
		const struct column *column = &printer->table.columns[i];

		if ((column->kind == COLUMN_COUNTER) == of_counters && row->cells[i].type)
			put_member(printer, column, row->cells[i]);
	}
}

static void
put_reasons(struct printer *printer, const struct row *row)
{
	json_begin(&printer->json, "reasons", '{');
	for (size_t i = 0; i < printer->table.column_count; i++) {
		const struct cell *cell = &row->cells[i];
		bool has_reason = cell->type == CELL_NULL && cell->text;

		if (cell->type == CELL_NULL || (cell->type == CELL_REAL && !isfinite(cell->real)))
			put_member(printer, &printer->table.columns[i],
				   cell_text(has_reason ? cell->text : "it is not defined here"));
	}
	json_end(&printer->json, '}');
}

static void
put_spreads(struct printer *printer, const struct row *row)
{
	json_begin(&printer->json, "spread", '{');
	for (size_t i = 0; i < printer->table.column_count; i++) {
		if (row->spreads[i] >= 0)
			put_member(printer, &printer->table.columns[i], cell_real(row->spreads[i]));
	}
	json_end(&printer->json, '}');
}

static int
put_row(struct printer *printer, const struct row *row)
{
	const struct table *table = &printer->table;
	struct json *json = &printer->json;

	if (!printer->row_count)
		put_opening(printer);
	json_break(json, printer->format == OUTPUT_JSON ? "\n  " : "");
	json_begin(json, NULL, '{');
	put_members(printer, row, false);
	if (table->column_count && table->columns[table->column_count - 1].kind == COLUMN_COUNTER) {
		json_begin(json, "counters", '{');
		put_members(printer, row, true);
		json_end(json, '}');
	}
	put_reasons(printer, row);
	if (row->spreads)
		put_spreads(printer, row);
	json_flags(json, "flags", row->flags);
	json_end(json, '}');
	return 0;
}

/* Of the notes that share a name, the first stands for all. */
static void
put_note(struct printer *printer, const struct rows_note *note)
{
	char name[64];

	for (const struct rows_note *other = printer->held.notes.items; other < note; other++) {
		if (strcmp(other->name, note->name) == 0)
			return;
	}
	if (!printer_get_note_name(note, name)) {
		json_cell(&printer->json, name, note->value);
		return;
	}
	json_begin(&printer->json, name, '[');
	array_for_each(other, &printer->held.notes) {
		if (strcmp(other->name, note->name) == 0)
			json_cell(&printer->json, NULL, other->value);
	}
	json_end(&printer->json, ']');
}

static int
end(struct printer *printer, uint32_t flags)
{
	struct json *json = &printer->json;

	if (!printer->row_count)
		put_opening(printer);
	if (printer->format == OUTPUT_JSON)
		pen_put_char(json->pen, '\n');
	json_end(json, ']');
	array_for_each(note, &printer->held.notes)
		put_note(printer, note);
	json_flags(json, "flags", flags | printer->row_flags);
	json_end(json, '}');
	pen_put_char(json->pen, '\n');
	return 0;
}

const struct printer_format printer_json = { put_row, end };
