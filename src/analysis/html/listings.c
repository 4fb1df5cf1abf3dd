/* The source of OpenCL kernels. A file that several kernels share is in the page once. */
#include "analysis/html/parts.h"

#define MOST_TEXT_BYTES 4000000

struct listing {
	uint64_t kernel, file, text; /* among the page's strings */
};

/* It stands between `--by source` and the rows of the lines that were watched. */
struct listings {
	struct row_sink sink;
	struct page *page;
	struct view_request request;
	struct oa_error error;
	struct rows watched;
	size_t kernel_at, file_at, line_at, source_at, cycles_at;
	ARRAY_OF(struct listing) list;
	ARRAY_OF(char) text; /* of the last listing */
	uint64_t line_count, text_bytes, left_out;
};

static size_t
find_column(const struct table *table, const char *name)
{
	size_t at = 0;

	while (strcmp(table->columns[at].name, name) != 0)
		at++;
	return at;
}

static int
take_begin(struct row_sink *sink, const struct table *table)
{
	struct listings *listings = (struct listings *)sink;

	listings->kernel_at = find_column(table, "kernel");
	listings->file_at = find_column(table, "file");
	listings->line_at = find_column(table, "line");
	listings->source_at = find_column(table, "source");
	listings->cycles_at = find_column(table, "cycles");
	return listings->watched.sink.begin(&listings->watched.sink, table);
}

static int
end_listing(struct listings *listings)
{
	struct page *page = listings->page;
	uint64_t before_bytes = page->string_bytes;

	if (!listings->line_count)
		return 0;
	if (!array_push(&listings->text, '\0'))
		return -ENOMEM;
	if (listings->text_bytes < MOST_TEXT_BYTES)
		listings->list.items[listings->list.count - 1].text =
			page_intern(page, listings->text.items);
	else
		listings->left_out++;
	listings->text_bytes += page->string_bytes - before_bytes;
	listings->text.count = listings->line_count = 0;
	return 0;
}

/* Each file comes whole, from its first line. */
static int
add_line(struct listings *listings, const struct cell *cells)
{
	const char *source = cells[listings->source_at].text;
	uint64_t line = cells[listings->line_at].uint;

	if (line == 1 &&
	    (end_listing(listings) ||
	     !array_push(
		     &listings->list,
		     (struct listing){ page_intern(listings->page, cells[listings->kernel_at].text),
				       page_intern(listings->page, cells[listings->file_at].text),
				       UINT64_MAX })))
		return -ENOMEM;
	if (line != listings->line_count + 1)
		return 0;
	if ((listings->line_count++ && !array_push(&listings->text, '\n')) ||
	    (*source && !array_append(&listings->text, source, strlen(source))))
		return -ENOMEM;
	return 0;
}

static int
take_row(struct row_sink *sink, const struct row *row)
{
	struct listings *listings = (struct listings *)sink;

	if (row->cells[listings->source_at].type == CELL_TEXT &&
	    row->cells[listings->file_at].type == CELL_TEXT && add_line(listings, row->cells))
		return -ENOMEM;
	if (row->cells[listings->cycles_at].type == CELL_ABSENT)
		return 0;
	return listings->watched.sink.row(&listings->watched.sink, row);
}

/* The table by line has the same. */
static int
take_note(struct row_sink *sink, const char *name, struct cell value)
{
	return 0;
}

static int
take_end(struct row_sink *sink, uint32_t flags)
{
	return end_listing((struct listings *)sink);
}

void
page_add_listings(struct page *page)
{
	struct listings *listings = page->listings = calloc(1, sizeof(*listings));

	if (listings) {
		*listings =
			(struct listings){ { take_begin, take_row, take_note, take_end }, page };
		rows_init(&listings->watched);
	}
	if (!listings || !page_add_view(page, &view_by_source, &listings->sink, &listings->request,
					&listings->error))
		page->loop.status = -ENOMEM;
}

void
page_write_listings(struct page *page)
{
	const struct listings *listings = page->listings;

	page_write_rows(page->json, "lines", "source", &listings->watched);
	json_begin(page->json, "listings", '[');
	array_for_each(listing, &listings->list) {
		json_begin(page->json, NULL, '{');
		json_uint(page->json, "kernel", listing->kernel);
		json_uint(page->json, "file", listing->file);
		json_uint(page->json, "text", listing->text);
		json_end(page->json, '}');
	}
	json_end(page->json, ']');
	if (listings->left_out)
		page_summarise(page, "%ju listings have only the lines that were watched.",
			       (uintmax_t)listings->left_out);
}

void
page_destroy_listings(struct listings *listings)
{
	if (!listings)
		return;
	pq_context_destroy(listings->request.context);
	rows_release(&listings->watched);
	free(listings->list.items);
	free(listings->text.items);
	free(listings);
}
