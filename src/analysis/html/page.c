/* The document, and what its parts share. */
#include "analysis/html/page.h"

#include <stdarg.h>

#include "analysis/html/html.h"

/* Calls get this much of a page of at most 20 MB. */
#define CALL_BYTES 6000000

/* The files in page/, embedded by the build. */
extern const unsigned char html_template[], html_style[], html_script[];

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

void
page_summarise(struct page *page, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (array_reserve(&page->summaries, 1) && vasprintf(&text, format, args) >= 0)
		page->summaries.items[page->summaries.count++] = text;
	else
		page->lacks_memory = true;
	va_end(args);
}

struct cell
page_time(const struct page *page, uint64_t cpu_ns)
{
	return cpu_ns == PQ_CALL_UNKNOWN ? (struct cell){ 0 }
					 : cell_int((int64_t)(cpu_ns - page->origin_ns));
}

static void
write_facts(struct page *page)
{
	const struct pq_reader *reader = page->survey.reader;
	const struct oa_gpu *gpu = pq_reader_get_gpu(reader);
	const char *name, *value;

	json_text(page->json, "name", page->request->input->name);
	json_begin(page->json, "facts", "{");
	if (gpu)
		json_text(page->json, "platform", gpu->platform.name);
	if (page->survey.scratch)
		json_text(page->json, "set", page->survey.scratch->set->info.name);
	for (size_t i = 0; pq_reader_get_fact_at(reader, i, &name, &value); i++)
		json_text(page->json, name, value);
	json_end(page->json, "}");
}

static void
write_and_free_texts(struct json *json, const char *key, char **texts, size_t count)
{
	json_begin(json, key, "[");
	for (size_t i = 0; i < count; i++) {
		json_text(json, NULL, texts[i]);
		free(texts[i]);
	}
	json_end(json, "]");
	free(texts);
}

static int
write_parts(struct page *page)
{
	page->origin_ns = pq_reader_get_start_ns(page->survey.reader);
	page->flags = page->survey.findings.flags;
	write_facts(page);
	page_write_findings(page);
	page_write_scopes(page);

	int ret = page_write_frames(page);
	survey_close_reader(&page->survey);
	ret = ret ? ret : page_write_calls(page);
	ret = ret ? ret : page_write_samples(page);
	ret = ret ? ret : page_write_lanes(page);
	return ret ? ret : page_write_tables(page);
}

static int
write_run(struct json *json, const struct view_request *request, uint64_t call_bytes)
{
	struct page page = { .request = request, .json = json, .call_bytes = call_bytes };

	json_begin(json, NULL, "{");

	int ret = survey_take(&page.survey, request);
	ret = ret ? ret : write_parts(&page);
	json_flags(json, "flags", page.flags);
	write_and_free_texts(json, "strings", page.strings.items, page.strings.count);
	write_and_free_texts(json, "summarised", page.summaries.items, page.summaries.count);
	json_end(json, "}");
	id_map_clear(&page.string_index);
	free(page.frames);
	survey_release(&page.survey);
	return !ret && page.lacks_memory ? pq_fail_memory(request->context) : ret;
}

/* Writes the template up to a marker, and returns what follows the marker. */
static const char *
write_until(FILE *file, const char *text, const char *marker)
{
	const char *found = strstr(text, marker);

	fwrite(text, 1, found - text, file);
	return found + strlen(marker);
}

static int
write_document(const struct view_request *const *requests, size_t count,
	       const struct rows *comparison, FILE *file)
{
	const char *rest = write_until(file, (const char *)html_template, "/*STYLE*/");

	fputs((const char *)html_style, file);
	rest = write_until(file, rest, "/*DATA*/");

	struct json *json = json_open(file);
	if (!json)
		return pq_fail_memory(requests[0]->context);

	int ret = 0;
	json_begin(json, NULL, "{");
	json_begin(json, "runs", "[");
	for (size_t i = 0; !ret && i < count; i++)
		ret = write_run(json, requests[i], CALL_BYTES / count);
	json_end(json, "]");
	if (comparison)
		page_write_rows(json, "comparison", "changes", comparison, comparison->rows.count);
	json_end(json, "}");

	int written = json_close(json);
	if (ret || written)
		return ret ? ret : written;
	rest = write_until(file, rest, "/*SCRIPT*/");
	fputs((const char *)html_script, file);
	fputs(rest, file);
	return fflush(file) || ferror(file) ? -(errno ? errno : EIO) : 0;
}

int
html_write_report(const struct view_request *request, FILE *file)
{
	return write_document(&request, 1, NULL, file);
}

int
html_write_diff(const struct view_request *before, const struct view_request *after,
		const struct rows *comparison, FILE *file)
{
	return write_document((const struct view_request *const[]){ before, after }, 2, comparison,
			      file);
}
