#include <math.h>

#include "analysis/format/printer.h"

/* So many numbers fit the pen at once. */
#define CELLS_AT_ONCE 512

static void
put_header(struct printer *printer)
{
	const struct table *table = &printer->table;
	struct pen *pen = &printer->pen;

	if (printer->has_header)
		return;
	printer->has_header = true;
	for (size_t i = 0; i < table->column_count; i++) {
		pen_put_escaped(pen, table->columns[i].name, ESCAPE_CSV);
		pen_put(pen, ",");
	}
	for (size_t i = 0; printer->has_spreads && i < table->column_count; i++) {
		char name[256];

		snprintf(name, sizeof(name), "%s_spread", table->columns[i].name);
		if (table->columns[i].kind == COLUMN_COUNTER) {
			pen_put_escaped(pen, name, ESCAPE_CSV);
			pen_put(pen, ",");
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
		bool is_known = row->spreads && row->spreads[i] >= 0;
		struct cell cell = is_known ? cell_real(row->spreads[i]) : cell_null(NULL);

		if (table->columns[i].kind == COLUMN_COUNTER)
			put_cells(pen, &cell, 1);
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
