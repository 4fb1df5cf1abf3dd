/* Tables and text in Markdown. */
#include "analysis/format/markdown.h"

#include <ctype.h>

#include "analysis/format/printer.h"
#include "util/id-map.h"

#define TEXT_BYTES 4096

/* Forges make mentions and references of these even when they are escaped, unless a space follows.
 */
#define FORGE_SIGNS "@#"

void
markdown_put_text(FILE *file, const char *text)
{
	char safe[TEXT_BYTES] = "";

	escape_for_terminal(safe, sizeof(safe), text);
	for (const char *at = safe; *at; at++) {
		bool is_in_word = at > safe && isalnum((unsigned char)at[-1]) &&
				  isalnum((unsigned char)at[1]);

		if (strchr(FORGE_SIGNS, *at)) {
			fprintf(file, "\\%c&#8203;", *at);
			continue;
		}
		if (strchr("\\`*[]<>|&~$", *at) || (*at == '_' && !is_in_word))
			fputc('\\', file);
		fputc(*at, file);
	}
}

static void
put_fence(FILE *file, size_t length)
{
	for (size_t i = 0; i < length; i++)
		fputc('`', file);
}

void
markdown_put_code(FILE *file, const char *language, const char *text)
{
	size_t length = 3;

	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		length = MAX(length, strspn(at, "`") + 1);
	put_fence(file, length);
	fprintf(file, "%s\n", language);
	output_terminal_lines(file, text);
	put_fence(file, length);
	fputc('\n', file);
}

/* The type of its first value; CELL_ABSENT if the column is not shown. */
static enum cell_type
get_type(const struct rows *rows, size_t column)
{
	enum cell_type type = CELL_ABSENT;

	array_for_each(row, &rows->rows)
		type = type > CELL_NULL ? type : MAX(type, row->cells[column].type);
	return rows->table.columns[column].is_detail ? CELL_ABSENT : type;
}

static void
put_flags(FILE *file, uint32_t flags)
{
	for (const char *before = ""; flags; flags &= flags - 1, before = ", ") {
		const char *name = pq_result_flag_get_name(flags & -flags);

		fprintf(file, "%s%s", before, name ? name : "unknown");
	}
}

static void
put_cell(FILE *file, const struct cell *cell, const char *unit)
{
	char text[64];

	output_format_cell(cell, unit, text, sizeof(text));
	markdown_put_text(file, cell->type == CELL_TEXT && cell->text ? cell->text : text);
}

static void
put_table(FILE *file, const struct rows *rows)
{
	const struct table *table = &rows->table;

	for (size_t line = 0; line < 2 + rows->rows.count; line++) {
		const struct row *row = line < 2 ? NULL : &rows->rows.items[line - 2];

		for (size_t i = 0; i < table->column_count; i++) {
			enum cell_type type = get_type(rows, i);

			if (type == CELL_ABSENT)
				continue;
			fputs("| ", file);
			if (row)
				put_cell(file, &row->cells[i], table->columns[i].unit);
			else if (line)
				fputs(type >= CELL_TEXT ? "---" : "--:", file);
			else
				markdown_put_text(file, table->columns[i].name);
			fputc(' ', file);
		}
		if (rows->flags & ~PQ_RESULT_SIMULATED) {
			fputs(row ? "| " : line ? "| ---" : "| flags", file);
			put_flags(file, row ? row->flags & ~PQ_RESULT_SIMULATED : 0);
			fputc(' ', file);
		}
		fputs("|\n", file);
	}
}

static void
put_reasons(FILE *file, const struct rows *rows)
{
	struct id_map said = { 0 };

	array_for_each(row, &rows->rows) {
		for (size_t i = 0; i < rows->table.column_count; i++) {
			const char *text =
				row->cells[i].type == CELL_NULL ? row->cells[i].text : NULL;
			uint64_t key = text ? hash_bytes(0, text, strlen(text)) : 0;

			if (!text || rows->table.columns[i].is_detail || id_map_get(&said, key))
				continue;
			id_map_set(&said, key, 1);
			fputs("- n/a: ", file);
			markdown_put_text(file, text);
			fputc('\n', file);
		}
	}
	id_map_clear(&said);
}

void
markdown_put_rows(FILE *file, const struct rows *rows)
{
	if (rows->rows.count)
		put_table(file, rows);
	fputc('\n', file);
	put_reasons(file, rows);
	array_for_each(note, &rows->notes) {
		char name[64];

		printer_get_note_name(note, name);
		fprintf(file, "- %s: ", name);
		put_cell(file, &note->value, NULL);
		fputc('\n', file);
	}
	if (rows->flags) {
		fputs("- flags: ", file);
		put_flags(file, rows->flags);
		fputc('\n', file);
	}
}
