#include <math.h>

#include "analysis/format/printer.h"

/* So many numbers fit the pen at once. */
#define CELLS_AT_ONCE 512

/*
 * A header must be the same on every GPU. So a counter with aliases stands under the name that it
 * was asked for by, and again under each of the others, after all other values.
 */
static uint32_t
get_other_names(const struct column *column)
{
	return column->aliases.all & ~(column->aliases.asked & -column->aliases.asked);
}

static void
put_title(struct pen *pen, const char *name, const char *suffix)
{
	char title[NAME_LIST_NAME_BYTES + 16];

	snprintf(title, sizeof(title), "%s%s", name, suffix);
	pen_put_escaped(pen, *suffix ? title : name, ESCAPE_CSV);
	pen_put(pen, ",");
}

static void
put_first_title(struct pen *pen, const struct column *column, const char *suffix)
{
	uint32_t asked = column->aliases.asked;
	char name[NAME_LIST_NAME_BYTES];

	put_title(pen, column_next_alias(column, &asked, name) ? name : column->name, suffix);
}

static void
put_header(struct printer *printer)
{
	const struct column *columns = printer->table.columns;
	size_t count = printer->table.column_count;
	struct pen *pen = &printer->pen;

	if (printer->has_header)
		return;
	printer->has_header = true;
	for (size_t i = 0; i < count; i++)
		put_first_title(pen, &columns[i], "");
	for (size_t i = 0; printer->has_spreads && i < count; i++) {
		if (columns[i].kind == COLUMN_COUNTER)
			put_first_title(pen, &columns[i], "_spread");
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t others = get_other_names(&columns[i]);

		printer->has_aliases |= others != 0;
		for (char name[NAME_LIST_NAME_BYTES];
		     column_next_alias(&columns[i], &others, name);) {
			put_title(pen, name, "");
			if (printer->has_spreads)
				put_title(pen, name, "_spread");
		}
	}
	pen_put(pen, "flags\n");
}

static void
put_other_cell(struct pen *pen, const struct cell *cell)
{
	if ((cell->type == CELL_TEXT || cell->type == CELL_JSON) && cell->text)
		pen_put_escaped(pen, cell->text, ESCAPE_CSV);
	else if (cell->type == CELL_INT || cell->type == CELL_BOOL)
		pen_put_json_cell(pen, cell);
}

static void
put_cells(struct pen *pen, const struct cell *cells, size_t count)
{
	char *to = pen_reserve(pen, count * DIGITS_MAX);

	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		if (cell->type == CELL_UINT) {
			to = digits_put_uint(to, cell->uint);
		} else if (cell->type == CELL_REAL) {
			if (isfinite(cell->real))
				to = digits_put_real_short(to, cell->real);
		} else if (cell->type > CELL_NULL) {
			pen_advance(pen, to);
			put_other_cell(pen, cell);
			to = pen_reserve(pen, count * DIGITS_MAX);
		}
		*to++ = ',';
	}
	pen_advance(pen, to);
}

static void
put_spread(struct pen *pen, const struct row *row, size_t index)
{
	bool is_known = row->spreads && row->spreads[index] >= 0;
	struct cell cell = is_known ? cell_real(row->spreads[index]) : cell_null(NULL);

	put_cells(pen, &cell, 1);
}

static int
put_row(struct printer *printer, const struct row *row)
{
	const struct table *table = &printer->table;
	struct pen *pen = &printer->pen;

	if (!printer->has_header)
		printer->has_spreads = row->spreads != NULL;
	put_header(printer);
	for (size_t i = 0; i < table->column_count; i += CELLS_AT_ONCE)
		put_cells(pen, row->cells + i, MIN(table->column_count - i, CELLS_AT_ONCE));
	for (size_t i = 0; printer->has_spreads && i < table->column_count; i++) {
		if (table->columns[i].kind == COLUMN_COUNTER)
			put_spread(pen, row, i);
	}
	for (size_t i = 0; printer->has_aliases && i < table->column_count; i++) {
		for (uint32_t left = get_other_names(&table->columns[i]); left; left &= left - 1) {
			put_cells(pen, &row->cells[i], 1);
			if (printer->has_spreads)
				put_spread(pen, row, i);
		}
	}
	pen_put_flags(pen, row->flags | printer->device_flags, "", " ");
	pen_put_char(pen, '\n');
	return 0;
}

static int
end(struct printer *printer, uint32_t flags)
{
	put_header(printer);
	return 0;
}

const struct printer_format printer_csv = { put_row, end };
