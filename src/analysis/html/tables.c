/* The tables of `report`'s views, as they are. */
#include <inttypes.h>

#include "analysis/html/page.h"
#include "analysis/views/views.h"

#define VIEWS_WITH_OWN_PART "call sample frame finding"
#define MOST_CELLS 20000
#define MOST_SOURCE_CELLS 150000

/* Keeps the first rows, which are the most important. */
struct first_rows {
	struct row_sink sink;
	struct rows rows;
	uint64_t total, most_cells;
};

static struct row_sink *
inner(struct row_sink *sink)
{
	return &((struct first_rows *)sink)->rows.sink;
}

static int
on_begin(struct row_sink *sink, const struct table *table)
{
	return inner(sink)->begin(inner(sink), table);
}

static int
on_row(struct row_sink *sink, const struct row *row)
{
	struct first_rows *first = (struct first_rows *)sink;
	uint64_t number = first->total++;

	return number * first->rows.table.column_count < first->most_cells
		       ? inner(sink)->row(inner(sink), row)
		       : 0;
}

static int
on_note(struct row_sink *sink, const char *name, struct cell value)
{
	return inner(sink)->note(inner(sink), name, value);
}

static int
on_end(struct row_sink *sink, uint32_t flags)
{
	return inner(sink)->end(inner(sink), flags);
}

static void
write_column(struct json *json, const struct column *column)
{
	const char *unit = column->unit ? column->unit : "";

	json_begin(json, NULL, "{");
	json_text(json, "name", column->name);
	json_text(json, "unit", column_is_identifier(column) ? "id" : unit);
	json_cell(json, "detail", cell_bool(column->is_detail));
	json_end(json, "}");
}

static void
write_row(struct json *json, const struct table *table, const struct row *row)
{
	json_begin(json, NULL, "[");
	for (size_t i = 0; i < table->column_count; i++)
		json_cell(json, NULL, row->cells[i]);
	json_begin(json, NULL, "\"");
	pen_put_flags(&json->pen, row->flags, "", " ");
	json_end(json, "\"");
	json_end(json, "]");
}

void
page_write_rows(struct json *json, const char *key, const char *name, const struct rows *rows,
		uint64_t total)
{
	const struct table *table = &rows->table;

	json_begin(json, key, "{");
	json_text(json, "name", name);
	json_uint(json, "total", total);
	json_begin(json, "columns", "[");
	for (size_t i = 0; i < table->column_count; i++)
		write_column(json, &table->columns[i]);
	write_column(json, &(struct column){ "flags" });
	json_end(json, "]");
	json_begin(json, "rows", "[");
	array_for_each(row, &rows->rows)
		write_row(json, table, row);
	json_end(json, "]");
	json_begin(json, "notes", "[");
	array_for_each(note, &rows->notes) {
		json_begin(json, NULL, "[");
		json_text(json, NULL, note->name);
		json_cell(json, NULL, note->value);
		json_end(json, "]");
	}
	json_end(json, "]");
	json_end(json, "}");
}

static int
write_view(struct page *page, const struct view *view, const struct view_request *request,
	   const struct oa_error *error)
{
	struct first_rows first = {
		.sink = { on_begin, on_row, on_note, on_end },
		.most_cells = strcmp(view->name, "source") == 0 ? MOST_SOURCE_CELLS : MOST_CELLS,
	};

	rows_init(&first.rows);

	int ret = loop_run_view(view, request, &first.sink);
	if (!ret && first.total)
		page_write_rows(page->json, NULL, view->name, &first.rows, first.total);
	if (!ret && first.total > first.rows.rows.count)
		page_summarise(page, "The table by %s has the first %zu of %" PRIu64 " rows.",
			       view->name, first.rows.rows.count, first.total);
	if (ret && ret != -ENODATA)
		page_summarise(page, "There is no table by %s: %s", view->name, error->message);
	page->flags |= first.rows.flags;
	rows_release(&first.rows);
	return ret == -ENOMEM ? pq_fail_memory(page->request->context) : 0;
}

/* Most views have nothing to say about a given recording, which is no fault here. */
int
page_write_tables(struct page *page)
{
	struct oa_error error = { "" };
	const struct pq_context_options options = {
		.size = sizeof(options),
		.log = view_keep_error,
		.log_user = &error,
	};
	struct view_request request = *page->request;

	request.counters = request.usual_counters = NULL;
	if (pq_context_create(&options, &request.context))
		return pq_fail_memory(page->request->context);

	int ret = 0;
	json_begin(page->json, "tables", "[");
	for (const struct view *const *view = views; !ret && *view; view++)
		ret = oa_words_include(VIEWS_WITH_OWN_PART, (*view)->name)
			      ? 0
			      : write_view(page, *view, &request, &error);
	json_end(page->json, "]");
	pq_context_destroy(request.context);
	return ret;
}
