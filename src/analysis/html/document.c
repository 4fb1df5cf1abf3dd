/* The document, and the passes over each of its runs. */
#include "analysis/findings/print.h"
#include "analysis/findings/table.h"
#include "analysis/html/html.h"
#include "analysis/html/parts.h"

/* Calls get this much of a page of at most 20 MB. */
#define CALL_BYTES 6000000

/* The files in page/, embedded by the build. */
extern const unsigned char html_template[], html_style[], html_script[];

/* Pages get passed around, and arguments can be secrets. @command is quoted as for a shell. */
static void
write_program(struct json *json, const char *command)
{
	char name[256];
	size_t length = 0;

	for (bool is_quoted = false; *command && (is_quoted || *command != ' '); command++) {
		bool is_escaped = !is_quoted && *command == '\\' && command[1];

		command += is_escaped;
		if (*command == '\'' && !is_escaped)
			is_quoted = !is_quoted;
		else if (*command == '/')
			length = 0;
		else if (length + 1 < sizeof(name))
			name[length++] = *command;
	}
	name[length] = '\0';
	json_text(json, "command", name);
}

static void
write_facts(struct page *page)
{
	const struct pq_reader *reader = page->model->reader;
	const struct oa_gpu *gpu = pq_reader_get_gpu(reader);
	const char *name, *value;

	json_text(page->json, "name", page->loop.request->input->name);
	json_cell(page->json, "transient", cell_bool(page->loop.request->input->is_transient));
	json_begin(page->json, "facts", '{');
	if (gpu)
		json_text(page->json, "platform", gpu->platform.name);
	if (page->assessment->result)
		json_text(page->json, "set", page->assessment->result->set->info.name);
	for (size_t i = 0; pq_reader_get_fact_at(reader, i, &name, &value); i++) {
		if (strcmp(name, "command") == 0)
			write_program(page->json, value);
		else if (!view_is_missing_fact(name))
			json_text(page->json, name, value);
	}
	json_end(page->json, '}');
}

static void
write_sets(struct page *page)
{
	json_begin(page->json, "sets", '[');
	array_for_each(set, &page->sets) {
		json_begin(page->json, NULL, '{');
		json_text(page->json, "name", (*set)->info.name);
		page_write_counters(page->json, *set);
		json_end(page->json, '}');
	}
	json_end(page->json, ']');
}

static void
write_notes(struct page *page, const char *key, const char *name)
{
	json_begin(page->json, key, '[');
	array_for_each(note, &page->notes.notes) {
		if (strcmp(note->name, name) == 0)
			json_cell(page->json, NULL, note->value);
	}
	json_end(page->json, ']');
}

static void
write_ending(struct page *page)
{
	const struct ending *ending = &page->model->ending;
	char text[ENDING_SENTENCE_BYTES];

	json_text(page->json, "ended", ending_describe(&ending->record, text));
	json_cell(page->json, "exited",
		  cell_bool(ending->has_record && ending->record.kind == PQ_ENDING_EXIT));
	if (ending->has_record && (ending->record.flags & PQ_ENDING_HAS_FRAME)) {
		json_begin(page->json, "last", '{');
		json_uint(page->json, "process", ending->record.process);
		json_uint(page->json, "frame", ending->record.frame);
		json_end(page->json, '}');
	}
	json_text(page->json, "kept", ending_describe_ranges(ending, page->origin_ns, text));
	json_text(page->json, "advice", ending->advice[0] ? ending->advice : NULL);
	json_begin(page->json, "ranges", '[');
	array_for_each(range, &ending->ranges) {
		json_begin(page->json, NULL, '{');
		json_cell(page->json, "start", page_time(page, range->start_ns));
		json_cell(page->json, "end", page_time(page, range->end_ns));
		json_end(page->json, '}');
	}
	json_end(page->json, ']');
}

static void
write_rest(struct page *page)
{
	const struct findings *findings = &page->assessment->findings;
	const char *sentence;

	for (size_t at = 0; (sentence = view_next_missing(page->model->reader, &at));)
		page_note(page, "missing[]", "%s", sentence);
	page->lacks_memory |= findings_note_missing(findings, &page->notes.sink) != 0;
	write_facts(page);
	write_ending(page);
	page_write_findings(page);
	page_write_frames(page);
	write_sets(page);
	page_write_tables(page);
	page_write_listings(page);
	page_write_states(page);
	page_write_pictures(page);
	page_write_stacks(page);
	page_write_experiments(page);
	json_flags(page->json, "flags", page->flags | findings->flags);
	write_notes(page, "missing", "missing[]");
	write_notes(page, "summarised", "summarised[]");
	json_begin(page->json, "strings", '[');
	array_for_each(text, &page->strings)
		json_text(page->json, NULL, *text);
	json_end(page->json, ']');
}

/* The first pass makes the model, which tells what the second is to keep. */
static int
write_parts(struct page *page)
{
	page->assessment = loop_add(&page->loop, (struct visitor){ &view_by_finding });
	loop_add(&page->loop, (struct visitor){ &page_frame_costs, .user = page });
	page_add_tables(page);
	page_add_listings(page);

	int ret = loop_read(&page->loop);
	if (ret || (ret = page_choose_frames(page)))
		return ret;
	page->origin_ns = pq_reader_get_start_ns(page->model->reader);
	loop_add(&page->loop, (struct visitor){ &page_calls, .user = page });
	loop_add(&page->loop, (struct visitor){ &page_scopes, .user = page });
	loop_add(&page->loop, (struct visitor){ &page_samples, .user = page });
	loop_add(&page->loop, (struct visitor){ &page_values, .user = page });
	page_add_lanes(page);
	ret = loop_finish(&page->loop);
	if (!ret)
		write_rest(page);
	return ret || !page->lacks_memory ? ret : -ENOMEM;
}

static int
write_run(struct json *json, const struct view_request *request, uint64_t call_bytes,
	  FILE *findings)
{
	struct page page = {
		{ request }, &page.loop.model, .json = json, .call_bytes = call_bytes
	};

	rows_init(&page.notes);
	json_begin(json, NULL, '{');

	int ret = write_parts(&page);
	json_end(json, '}');
	if (!ret && findings)
		findings_print_summary(findings, &page.assessment->findings, page.model);
	loop_release(&page.loop);
	for (size_t i = 0; i < page.table_count; i++) {
		extremes_release(&page.tables[i].kept);
		pq_context_destroy(page.tables[i].request.context);
	}
	page_destroy_listings(page.listings);
	page_destroy_states(page.states);
	id_map_clear(&page.carriers);
	id_map_clear(&page.stack_places);
	free(page.stacks.items);
	free(page.chosen.items);
	array_for_each(text, &page.strings)
		free(*text);
	free(page.strings.items);
	id_map_clear(&page.string_index);
	rows_release(&page.notes);
	free(page.frames);
	free(page.sets.items);
	id_map_destroy_all(&page.cost_counts, free);
	return ret;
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
write_comparison(struct json *json, const struct diff_request *diff, const struct rows *comparison)
{
	size_t middles[2] = { 0 };
	int ret = page_write_compared_runs(json, diff, middles);

	page_write_rows(json, "comparison", "changes", comparison);
	json_begin(json, "runs", '[');
	for (size_t side = 0; !ret && side < ARRAY_SIZE(middles); side++) {
		struct view_request request = diff->selection;

		request.input = diff->inputs[middles[side]];
		ret = write_run(json, &request, CALL_BYTES / ARRAY_SIZE(middles), NULL);
	}
	json_end(json, ']');
	return ret;
}

/* Of @request, or else of @diff and its @comparison. */
static int
write_document(const struct view_request *request, const struct diff_request *diff,
	       const struct rows *comparison, FILE *file, FILE *findings)
{
	const char *rest = write_until(file, (const char *)html_template, "/*STYLE*/");

	fputs((const char *)html_style, file);
	rest = write_until(file, rest, "/*DATA*/");

	struct pen pen;
	struct json *json = &(struct json){ &pen };
	int ret;
	pen_init(&pen, file);
	json_begin(json, NULL, '{');
	if (diff) {
		ret = write_comparison(json, diff, comparison);
	} else {
		json_begin(json, "runs", '[');
		ret = write_run(json, request, CALL_BYTES, findings);
		json_end(json, ']');
	}
	json_end(json, '}');

	int written = pen_flush(&pen);
	if (ret || written)
		return ret ? ret : written;
	rest = write_until(file, rest, "/*SCRIPT*/");
	fputs((const char *)html_script, file);
	fputs(rest, file);
	return fflush(file) || ferror(file) ? -(errno ? errno : EIO) : 0;
}

int
html_write_report(const struct view_request *request, FILE *file, FILE *findings)
{
	return write_document(request, NULL, NULL, file, findings);
}

int
html_write_diff(const struct diff_request *request, const struct rows *comparison, FILE *file)
{
	return write_document(NULL, request, comparison, file, NULL);
}
