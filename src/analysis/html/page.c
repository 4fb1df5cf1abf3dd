/* What the parts of the page share. */
#include "analysis/html/page.h"

#include <stdarg.h>

uint64_t
page_intern(struct page *page, const char *text)
{
	size_t length = strlen(text);
	uint64_t key = hash_bytes(0, text, length), position;

	while ((position = id_map_get(&page->string_index, key))) {
		if (strcmp(page->strings.items[position - 1], text) == 0)
			return position - 1;
		key++;
	}

	char *copy = strdup(text);
	if (!copy || !array_push(&page->strings, copy)) {
		free(copy);
		page->lacks_memory = true;
		return 0;
	}
	page->lacks_memory |= !id_map_set(&page->string_index, key, page->strings.count);
	page->string_bytes += length;
	return page->strings.count - 1;
}

/* Each pass has a reader, and so a copy of each set, of its own. */
uint64_t
page_intern_set(struct page *page, const struct pq_metric_set *set)
{
	for (size_t i = 0; i < page->sets.count; i++) {
		if (page->sets.items[i] == set ||
		    (page->sets.items[i]->info.counter_count == set->info.counter_count &&
		     strcmp(page->sets.items[i]->info.name, set->info.name) == 0))
			return i;
	}
	page->lacks_memory |= !array_push(&page->sets, set);
	return page->sets.count - 1;
}

void
page_note(struct page *page, const char *name, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	page->lacks_memory |= page->notes.sink.note(&page->notes.sink, name, cell_text(text)) != 0;
}

struct cell
page_time(const struct page *page, uint64_t cpu_ns)
{
	return cpu_ns == PQ_CALL_UNKNOWN ? (struct cell){ 0 }
					 : cell_int((int64_t)(cpu_ns - page->origin_ns));
}

void
page_write_cell(struct json *json, const char *key, struct cell cell)
{
	/* Nested values repeat other cells for programs, and a site's has the user's folders. */
	if (cell.type == CELL_JSON)
		cell = cell_null("");
	if (cell.type != CELL_NULL) {
		json_cell(json, key, cell);
		return;
	}
	json_begin(json, key, '{');
	json_text(json, "reason", cell.text ? cell.text : "");
	json_end(json, '}');
}

struct page_frame *
page_find_frame(const struct page *page, uint32_t process, uint32_t number)
{
	size_t index = frames_find(&page->model->frames, process, number);

	return index < page->model->frames.list.count ? &page->frames[index] : NULL;
}
