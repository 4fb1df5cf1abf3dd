/* Copies rows and notes, and gives them out again. */
#include "analysis/rows.h"

#include <errno.h>

/* NULL if memory ran out. */
static void *
keep(struct rows *rows, const void *data, size_t size_bytes)
{
	void *copy = calloc(1, size_bytes + 1);

	if (!copy || !array_push(&rows->blocks, copy)) {
		free(copy);
		return NULL;
	}
	return size_bytes ? memcpy(copy, data, size_bytes) : copy;
}

static bool
keep_text(struct rows *rows, const char **text)
{
	if (!*text)
		return true;
	*text = keep(rows, *text, strlen(*text) + 1);
	return *text != NULL;
}

static bool
keep_cell(struct rows *rows, struct cell *cell)
{
	return (cell->type != CELL_NULL && cell->type < CELL_TEXT) || keep_text(rows, &cell->text);
}

static int
keep_begin(struct row_sink *sink, const struct table *table)
{
	struct rows *rows = (struct rows *)sink;
	struct column *columns = keep(rows, table->columns, table->column_count * sizeof(*columns));
	struct table_device *devices =
		keep(rows, table->devices, table->device_count * sizeof(*devices));
	bool is_kept = columns && devices;

	for (size_t i = 0; is_kept && i < table->column_count; i++)
		is_kept = keep_text(rows, &columns[i].name) && keep_text(rows, &columns[i].unit);
	for (size_t i = 0; is_kept && i < table->device_count; i++)
		is_kept = keep_text(rows, &devices[i].platform);
	if (!is_kept)
		return -ENOMEM;
	rows->table = (struct table){ columns, table->column_count, devices, table->device_count };
	return 0;
}

static int
keep_row(struct row_sink *sink, const struct row *row)
{
	struct rows *rows = (struct rows *)sink;
	size_t count = rows->table.column_count;
	struct cell *cells = keep(rows, row->cells, count * sizeof(*cells));
	double *spreads = row->spreads ? keep(rows, row->spreads, count * sizeof(*spreads)) : NULL;
	bool is_kept = cells && (spreads || !row->spreads);

	for (size_t i = 0; is_kept && i < count; i++)
		is_kept = keep_cell(rows, &cells[i]);
	rows->flags |= row->flags;
	return is_kept && array_push(&rows->rows, (struct row){ cells, row->flags, spreads })
		       ? 0
		       : -ENOMEM;
}

static int
keep_note(struct row_sink *sink, const char *name, struct cell value)
{
	struct rows *rows = (struct rows *)sink;

	if (!keep_text(rows, &name) || !keep_cell(rows, &value) ||
	    !array_push(&rows->notes, (struct rows_note){ name, value }))
		return -ENOMEM;
	return 0;
}

static int
keep_end(struct row_sink *sink, uint32_t flags)
{
	((struct rows *)sink)->flags |= flags;
	return 0;
}

void
rows_init(struct rows *rows)
{
	*rows = (struct rows){ .sink = { keep_begin, keep_row, keep_note, keep_end } };
}

void
rows_release(struct rows *rows)
{
	array_for_each(block, &rows->blocks)
		free(*block);
	free(rows->blocks.items);
	free(rows->rows.items);
	free(rows->notes.items);
	rows_init(rows);
}

int
rows_replay(const struct rows *rows, struct row_sink *sink)
{
	int ret = sink->begin(sink, &rows->table);

	for (size_t i = 0; !ret && i < rows->rows.count; i++)
		ret = sink->row(sink, &rows->rows.items[i]);
	for (size_t i = 0; !ret && i < rows->notes.count; i++)
		ret = sink->note(sink, rows->notes.items[i].name, rows->notes.items[i].value);
	return ret ? ret : sink->end(sink, rows->flags);
}
