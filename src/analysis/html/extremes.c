/* Keeps the first rows of a table, and those with the lowest and highest values of each column. */
#include "analysis/html/extremes.h"

#include <errno.h>
#include <math.h>

#define MOST_DEPTH 100

/* Its texts follow its cells. */
struct held_row {
	size_t holder_count;
	uint64_t number;
	uint32_t flags;
	struct cell cells[];
};

static bool
has_text(const struct cell *cell)
{
	return (cell->type == CELL_NULL || cell->type >= CELL_TEXT) && cell->text;
}

static struct held_row *
copy_row(const struct row *row, size_t count, uint64_t number)
{
	size_t size_bytes = sizeof(struct held_row) + count * sizeof(struct cell);

	for (size_t i = 0; i < count; i++)
		size_bytes += has_text(&row->cells[i]) ? strlen(row->cells[i].text) + 1 : 0;

	struct held_row *held = malloc(size_bytes);
	if (!held)
		return NULL;
	*held = (struct held_row){ 0, number, row->flags };

	char *text = (char *)(held->cells + count);
	for (size_t i = 0; i < count; i++) {
		held->cells[i] = row->cells[i];
		if (has_text(&row->cells[i])) {
			held->cells[i].text = text;
			text = stpcpy(text, row->cells[i].text) + 1;
		}
	}
	return held;
}

static void
let_go(struct held_row *held)
{
	if (held && !--held->holder_count)
		free(held);
}

/* NAN for what is no number. */
static double
get_number(const struct cell *cell)
{
	double number;

	if (cell->type == CELL_BOOL)
		return (double)cell->uint;
	return cell_get_number(cell, &number) ? number : NAN;
}

static bool
is_text(const struct cell *cell)
{
	return cell->type == CELL_TEXT && cell->text;
}

static bool
is_beyond(const struct cell *cell, const struct held_row *held, size_t column, int side)
{
	if (!held)
		return true;

	const struct cell *other = &held->cells[column];
	if (is_text(cell) && is_text(other))
		return side * ORDER(strcmp(cell->text, other->text), 0) > 0;
	return side * (get_number(cell) - get_number(other)) > 0;
}

static int
offer_row(struct extremes *extremes, const struct row *row)
{
	size_t count = extremes->rows.table.column_count, depth = extremes->depth;
	struct held_row *held = NULL;

	for (size_t end = 0; end < 2 * count; end++) {
		struct held_row **list = extremes->ends + end * depth;
		const struct cell *cell = &row->cells[end / 2];
		size_t at = is_text(cell) || !isnan(get_number(cell)) ? depth : 0;

		if (!at || !is_beyond(cell, list[at - 1], end / 2, end % 2 ? 1 : -1))
			continue;
		while (at && is_beyond(cell, list[at - 1], end / 2, end % 2 ? 1 : -1))
			at--;
		if (!held && !(held = copy_row(row, count, extremes->total)))
			return -ENOMEM;
		held->holder_count++;
		let_go(list[depth - 1]);
		memmove(list + at + 1, list + at, (depth - 1 - at) * sizeof(struct held_row *));
		list[at] = held;
	}
	return 0;
}

static size_t
count_places(const struct extremes *extremes)
{
	return 2 * extremes->rows.table.column_count * extremes->depth;
}

static int
take_begin(struct row_sink *sink, const struct table *table)
{
	struct extremes *extremes = (struct extremes *)sink;
	size_t count = MAX(table->column_count, 1);

	extremes->depth = MAX(1, MIN(MOST_DEPTH, extremes->most_cells / (2 * count * count)));
	return extremes->rows.sink.begin(&extremes->rows.sink, table);
}

static int
take_row(struct row_sink *sink, const struct row *row)
{
	struct extremes *extremes = (struct extremes *)sink;

	extremes->rows.flags |= row->flags;
	if (extremes->total++ * extremes->rows.table.column_count < extremes->most_cells)
		return extremes->rows.sink.row(&extremes->rows.sink, row);
	if (!extremes->ends)
		extremes->ends = calloc(count_places(extremes), sizeof(struct held_row *));
	return extremes->ends ? offer_row(extremes, row) : -ENOMEM;
}

static int
take_note(struct row_sink *sink, const char *name, struct cell value)
{
	struct row_sink *kept = &((struct extremes *)sink)->rows.sink;

	return kept->note(kept, name, value);
}

static int
compare_numbers(const void *left, const void *right)
{
	const struct held_row *a = *(struct held_row *const *)left;
	const struct held_row *b = *(struct held_row *const *)right;

	return ORDER(a ? a->number : 0, b ? b->number : 0);
}

static int
take_end(struct row_sink *sink, uint32_t flags)
{
	struct extremes *extremes = (struct extremes *)sink;
	struct row_sink *kept = &extremes->rows.sink;
	struct held_row **all = extremes->ends;
	int ret = 0;

	if (all)
		qsort(all, count_places(extremes), sizeof(struct held_row *), compare_numbers);
	for (size_t i = 0; !ret && all && i < count_places(extremes); i++) {
		if (all[i] && (!i || all[i] != all[i - 1]))
			ret = kept->row(kept, &(struct row){ all[i]->cells, all[i]->flags });
	}
	return ret ? ret : kept->end(kept, flags);
}

void
extremes_init(struct extremes *extremes, uint64_t most_cells)
{
	*extremes = (struct extremes){ { take_begin, take_row, take_note, take_end },
				       .most_cells = most_cells };
	rows_init(&extremes->rows);
}

void
extremes_release(struct extremes *extremes)
{
	for (size_t i = 0; extremes->ends && i < count_places(extremes); i++)
		let_go(extremes->ends[i]);
	free(extremes->ends);
	rows_release(&extremes->rows);
}
