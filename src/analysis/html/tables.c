/* The tables of `report`'s views, as they are. */
#include <inttypes.h>

#include "analysis/calls/table.h"
#include "analysis/html/parts.h"

#define VIEWS_WITH_OWN_PART "call sample frame finding source"
#define MOST_CELLS 60000

static void
write_column(struct json *json, const struct column *column)
{
	const char *unit = column->unit ? column->unit : "";

	json_begin(json, NULL, '{');
	json_text(json, "name", column->name);
	json_text(json, "unit", column_is_identifier(column) ? "id" : unit);
	json_cell(json, "detail", cell_bool(column->is_detail));
	json_end(json, '}');
}

static void
write_row(struct json *json, const struct table *table, const struct row *row)
{
	json_begin(json, NULL, '[');
	for (size_t i = 0; i < table->column_count; i++)
		page_write_cell(json, NULL, row->cells[i]);
	json_begin(json, NULL, '"');
	pen_put_flags(json->pen, row->flags, "", " ");
	json_end(json, '"');
	json_end(json, ']');
}

static void
write_members(struct json *json, const char *name, const struct rows *rows)
{
	const struct table *table = &rows->table;

	json_text(json, "name", name);
	json_begin(json, "columns", '[');
	for (size_t i = 0; i < table->column_count; i++)
		write_column(json, &table->columns[i]);
	write_column(json, &(struct column){ "flags" });
	json_end(json, ']');
	json_begin(json, "rows", '[');
	array_for_each(row, &rows->rows)
		write_row(json, table, row);
	json_end(json, ']');
	json_begin(json, "notes", '[');
	array_for_each(note, &rows->notes) {
		/* A comparison would give away both command lines. */
		if (strcmp(note->name, "differences[]") == 0 &&
		    strncmp(note->value.text, "command: ", strlen("command: ")) == 0)
			continue;
		json_begin(json, NULL, '[');
		json_text(json, NULL, note->name);
		page_write_cell(json, NULL, note->value);
		json_end(json, ']');
	}
	json_end(json, ']');
}

void
page_write_rows(struct json *json, const char *key, const char *name, const struct rows *rows)
{
	json_begin(json, key, '{');
	write_members(json, name, rows);
	json_end(json, '}');
}

struct visitor *
page_add_view(struct page *page, const struct view *view, struct row_sink *sink,
	      struct view_request *request, struct oa_error *error)
{
	const struct pq_context_options options = { sizeof(options), view_keep_error, error };

	*request = *page->loop.request;
	request->counters = request->usual_counters = NULL;
	request->context = NULL;
	if (pq_context_create(&options, &request->context))
		return NULL;
	return loop_add(&page->loop,
			(struct visitor){ view, request, sink, .omits_missing_facts = true,
					  .is_optional = true });
}

void
page_add_tables(struct page *page)
{
	for (const struct view *const *view = views; *view; view++) {
		if (oa_words_include(VIEWS_WITH_OWN_PART, (*view)->name))
			continue;

		struct page_table *table = &page->tables[page->table_count++];
		extremes_init(&table->kept, MOST_CELLS);
		table->visitor = page_add_view(page, *view, &table->kept.sink, &table->request,
					       &table->error);
		if (!table->visitor)
			page->loop.status = -ENOMEM;
	}
}

/*
 * A table's flags become the page's, so the page says why. That its counters are of a sample is no
 * loss to the recording, and stays under the table.
 */
static void
take_flags(struct page *page, const struct page_table *table)
{
	bool is_sampled = false, lacks_more = false;

	array_for_each(note, &table->kept.rows.notes) {
		if (strcmp(note->name, "missing[]") != 0)
			continue;
		if (strstr(note->value.text, SAMPLED_COUNTERS_NOTE)) {
			is_sampled = true;
		} else if (!table->visitor->status && table->kept.total) {
			lacks_more = true;
			page_note(page, note->name, "by %s: %s", table->visitor->view->name,
				  note->value.text);
		}
	}
	page->flags |=
		table->kept.rows.flags & ~(is_sampled && !lacks_more ? PQ_RESULT_INCOMPLETE : 0);
	page->flags |= pq_reader_get_flags(page->model->reader);
}

static void
write_table(struct page *page, const struct page_table *table)
{
	const char *name = table->visitor->view->name;
	const struct rows *rows = &table->kept.rows;
	int status = table->visitor->status;

	take_flags(page, table);
	page->lacks_memory |= status == -ENOMEM;
	if (status && status != -ENODATA)
		page_summarise(page, "There is no table by %s: %s", name, table->error.message);
	if (status || !table->kept.total)
		return;
	json_begin(page->json, NULL, '{');
	json_uint(page->json, "total", table->kept.total);
	json_uint(page->json, "extremes", table->kept.depth);
	write_members(page->json, name, rows);
	json_end(page->json, '}');
	if (table->kept.total > rows->rows.count)
		page_summarise(page,
			       "The table by %s has %zu of %" PRIu64
			       " rows: the first, and the %zu "
			       "lowest and highest of each column.",
			       name, rows->rows.count, table->kept.total, table->kept.depth);
}

void
page_write_tables(struct page *page)
{
	json_begin(page->json, "tables", '[');
	for (size_t i = 0; i < page->table_count; i++)
		write_table(page, &page->tables[i]);
	json_end(page->json, ']');
}
