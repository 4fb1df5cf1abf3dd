/* Tables for people. The first rows are held back to find the columns' widths. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "analysis/format/printer.h"

#define HELD_ROWS 2000
#define CELL_BYTES 400
#define MAX_REASONS 32

/* Beyond these, rows that have counters stand upright: a line for each counter. */
#define MAX_COUNTERS_ACROSS 10
#define MAX_UPRIGHT_ROWS 64

static size_t
width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void
put_spaces(struct pen *pen, size_t count)
{
	memset(pen_reserve(pen, count), ' ', count);
	pen->used += count;
}

/* Spaces are owed until more text follows, so that no line ends in them. */
static void
put_field(struct pen *pen, const char *text, size_t width, bool is_left, size_t *owed)
{
	size_t padding = width - MIN(width, width_of(text));

	*owed += is_left ? 0 : padding;
	if (*text) {
		put_spaces(pen, MIN(*owed, PEN_BYTES));
		pen_put(pen, text);
		*owed = 0;
	}
	*owed += (is_left ? padding : 0) + 2;
}

static void
format_name(const char *name, char text[CELL_BYTES])
{
	output_format_cell(&cell_text(name), NULL, text, CELL_BYTES);
}

/* Values carry their unit, so a title need not. */
static void
format_title(const struct column *column, char text[CELL_BYTES])
{
	format_name(column->name, text);

	char *suffix = strrchr(text, '_');
	if (suffix && column->unit && strcmp(column->unit, "ns") == 0 && strcmp(suffix, "_ns") == 0)
		*suffix = '\0';
}

static void
format_value(const struct printer *printer, const struct row *row, size_t index,
	     char text[CELL_BYTES])
{
	const struct column *column = &printer->table.columns[index];
	const struct cell *cell = &row->cells[index];
	double number;

	if (cell->type == CELL_UINT && column_is_identifier(column))
		snprintf(text, CELL_BYTES, "%" PRIu64, cell->uint);
	else
		output_format_cell(cell, column->unit, text, CELL_BYTES - 32);
	if (row->spreads && row->spreads[index] >= 0 && cell_get_number(cell, &number) &&
	    number != 0)
		snprintf(text + strlen(text), 32, " (+- %.3g %%)",
			 100 * row->spreads[index] / fabs(number));
}

static bool
is_text_column(const struct printer *printer, size_t index)
{
	array_for_each(row, &printer->held.rows) {
		if (row->cells[index].type > CELL_NULL)
			return row->cells[index].type >= CELL_TEXT;
	}
	return false;
}

static void
end_line(struct printer *printer, const struct row *row, size_t owed)
{
	uint32_t flags = row->flags & ~PQ_RESULT_SIMULATED;

	if (flags) {
		put_spaces(&printer->pen, MIN(owed, PEN_BYTES));
		pen_put(&printer->pen, "[");
		pen_put_flags(&printer->pen, flags, "", ", ");
		pen_put(&printer->pen, "]");
	}
	pen_put(&printer->pen, "\n");
}

static void
put_across(struct printer *printer, const struct row *row)
{
	char text[CELL_BYTES];
	size_t owed = 0;

	for (size_t i = 0; i < printer->table.column_count; i++) {
		if (!printer->widths[i])
			continue;
		format_value(printer, row, i, text);
		put_field(&printer->pen, text, printer->widths[i], row->cells[i].type >= CELL_TEXT,
			  &owed);
	}
	end_line(printer, row, owed);
}

static size_t
measure_column(const struct printer *printer, size_t index)
{
	char text[CELL_BYTES];
	size_t width = 0;

	array_for_each(row, &printer->held.rows) {
		format_value(printer, row, index, text);
		width = MAX(width, width_of(text));
	}
	return width;
}

static int
put_held_across(struct printer *printer, bool more_follow)
{
	const struct table *table = &printer->table;
	char title[CELL_BYTES];
	size_t owed = 0;

	printer->widths = calloc(table->column_count + 1, sizeof(*printer->widths));
	if (!printer->widths)
		return -ENOMEM;
	for (size_t i = 0; i < table->column_count; i++) {
		size_t width = measure_column(printer, i);

		if (table->columns[i].is_detail || (!width && !more_follow && printer->row_count))
			continue;
		format_title(&table->columns[i], title);
		printer->widths[i] = MAX(width + more_follow, width_of(title));
		put_field(&printer->pen, title, printer->widths[i], is_text_column(printer, i),
			  &owed);
	}
	pen_put(&printer->pen, "\n");
	array_for_each(row, &printer->held.rows)
		put_across(printer, row);
	return 0;
}

static void
put_upright(struct printer *printer, const struct row *row, size_t value_width)
{
	const struct table *table = &printer->table;
	struct pen *pen = &printer->pen;
	char title[CELL_BYTES], text[CELL_BYTES];
	size_t owed = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].kind == COLUMN_COUNTER || table->columns[i].is_detail ||
		    !row->cells[i].type)
			continue;
		format_title(&table->columns[i], title);
		format_value(printer, row, i, text);
		put_field(pen, title, 0, true, &owed);
		owed = 1;
		put_field(pen, text, 0, true, &owed);
		owed = 3;
	}
	end_line(printer, row, owed);
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].kind != COLUMN_COUNTER || table->columns[i].is_detail ||
		    !row->cells[i].type)
			continue;
		owed = 2;
		format_value(printer, row, i, text);
		put_field(pen, text, value_width, false, &owed);
		format_name(table->columns[i].name, title);
		put_field(pen, title, 0, true, &owed);
		pen_put(pen, "\n");
	}
}

static int
put_held(struct printer *printer)
{
	size_t counters = 0, width = 0;

	for (size_t i = 0; i < printer->table.column_count; i++) {
		if (printer->table.columns[i].kind == COLUMN_COUNTER &&
		    !printer->table.columns[i].is_detail) {
			size_t own = measure_column(printer, i);

			counters++;
			width = MAX(width, own);
		}
	}
	if (counters <= (printer->row_count == 1 ? 0 : MAX_COUNTERS_ACROSS) ||
	    printer->row_count > MAX_UPRIGHT_ROWS)
		return put_held_across(printer, false);
	array_for_each(row, &printer->held.rows) {
		pen_put(&printer->pen, row == printer->held.rows.items ? "" : "\n");
		put_upright(printer, row, width);
	}
	return 0;
}

static int
keep_reason(struct printer *printer, const char *column, const char *reason)
{
	array_for_each(note, &printer->reasons.notes) {
		if (strcmp(note->name, column) == 0 && strcmp(note->value.text, reason) == 0)
			return 0;
	}
	if (printer->reasons.notes.count >= printer->table.column_count + MAX_REASONS)
		return 0;
	return printer->reasons.sink.note(&printer->reasons.sink, column, cell_text(reason));
}

static int
put_row(struct printer *printer, const struct row *row)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < printer->table.column_count; i++) {
		if (row->cells[i].type == CELL_NULL && row->cells[i].text &&
		    !printer->table.columns[i].is_detail)
			ret = keep_reason(printer, printer->table.columns[i].name,
					  row->cells[i].text);
	}
	if (!ret && printer->row_count < HELD_ROWS)
		return printer->held.sink.row(&printer->held.sink, row);
	if (!ret && !printer->widths)
		ret = put_held_across(printer, true);
	if (!ret)
		put_across(printer, row);
	return ret;
}

/* A line for each reason, with the columns that it concerns. */
static void
put_reasons(struct printer *printer)
{
	struct pen *pen = &printer->pen;

	array_for_each(note, &printer->reasons.notes) {
		const char *reason = note->value.text;

		if (!reason)
			continue;
		array_for_each(same, &printer->reasons.notes) {
			if (!same->value.text || strcmp(same->value.text, reason) != 0)
				continue;
			pen_put(pen, same == note ? "n/a in " : ", ");
			pen_put_escaped(pen, same->name, ESCAPE_TERMINAL);
			same->value.text = NULL;
		}
		pen_put(pen, ": ");
		pen_put_escaped(pen, reason, ESCAPE_TERMINAL);
		pen_put(pen, "\n");
	}
}

static void
put_note(struct pen *pen, const struct rows_note *note)
{
	char name[64], text[CELL_BYTES];
	size_t length = strlen(note->name);
	bool is_time = length > 3 && strcmp(note->name + length - 3, "_ns") == 0;

	if (note->value.type == CELL_JSON)
		return;
	printer_get_note_name(note, name);
	format_title(&(struct column){ name, is_time ? "ns" : NULL }, text);
	pen_put(pen, text);
	pen_put(pen, ": ");
	output_format_cell(&note->value, is_time ? "ns" : NULL, text, sizeof(text));
	pen_put_escaped(pen,
			note->value.type == CELL_TEXT && note->value.text ? note->value.text : text,
			ESCAPE_TERMINAL);
	pen_put(pen, "\n");
}

static int
end(struct printer *printer, uint32_t flags)
{
	struct pen *pen = &printer->pen;
	int ret = printer->widths ? 0 : put_held(printer);

	flags |= printer->row_flags;
	if (flags || printer->held.notes.count || printer->reasons.notes.count)
		pen_put(pen, "\n");
	put_reasons(printer);
	array_for_each(note, &printer->held.notes)
		put_note(pen, note);
	if (flags) {
		pen_put(pen, "flags: ");
		pen_put_flags(pen, flags, "", ", ");
		pen_put(pen, "\n");
	}
	return ret;
}

const struct printer_format printer_table = { put_row, end };
