/* A comparison for people: in a terminal, or in a pull request. */
#include "analysis/diff/diff.h"
#include "analysis/format/markdown.h"

static size_t
find_column(const struct rows *rows, const char *name)
{
	size_t index = 0;

	while (strcmp(rows->table.columns[index].name, name) != 0)
		index++;
	return index;
}

static const char *
find_note(const struct rows *rows, const char *name)
{
	array_for_each(note, &rows->notes) {
		if (strcmp(note->name, name) == 0)
			return note->value.text;
	}
	return "";
}

/* A pull request is public, and a command's arguments may not be. */
static bool
is_shown(const struct rows_note *note, bool as_markdown)
{
	if (strcmp(note->name, "verdict") == 0 || strcmp(note->name, DIFF_NOTE_SUMMARY) == 0)
		return false;
	if (strcmp(note->name, DIFF_NOTE_GATE) == 0)
		return false;
	return !as_markdown || strcmp(note->name, "differences[]") != 0 ||
	       strncmp(note->value.text, "command: ", strlen("command: ")) != 0;
}

static int
give_main_rows(const struct rows *rows, bool as_markdown, struct row_sink *sink)
{
	size_t main = find_column(rows, DIFF_COLUMN_MAIN);
	int ret = sink->begin(sink, &rows->table);

	array_for_each(row, &rows->rows)
		ret = ret || !row->cells[main].uint ? ret : sink->row(sink, row);
	array_for_each(note, &rows->notes) {
		if (!ret && is_shown(note, as_markdown))
			ret = sink->note(sink, note->name, note->value);
	}
	return ret ? ret : sink->end(sink, rows->flags);
}

static void
print_edits(const struct rows *rows, bool as_markdown, FILE *file)
{
	size_t source = find_column(rows, DIFF_COLUMN_SOURCE), name = find_column(rows, "name");
	const char *last = "";

	array_for_each(row, &rows->rows) {
		const char *text =
			row->cells[source].type == CELL_TEXT ? row->cells[source].text : "";

		if (!*text || strcmp(last, row->cells[name].text) == 0)
			continue;
		last = row->cells[name].text;
		fputc('\n', file);
		(as_markdown ? markdown_put_text : output_terminal_text)(file, last);
		fputs(as_markdown ? " was edited:\n\n" : " was edited:\n", file);
		if (as_markdown)
			markdown_put_code(file, "diff", text);
		else
			output_terminal_lines(file, text);
	}
}

static int
print_markdown(const struct rows *rows, FILE *file)
{
	const char *verdict = find_note(rows, "verdict"), *gate = find_note(rows, DIFF_NOTE_GATE);
	struct rows shown;

	fprintf(file, "**%s**", verdict);
	markdown_put_text(file, find_note(rows, DIFF_NOTE_SUMMARY) + strlen(verdict));
	if (*gate)
		fprintf(file, "\n\nThe gate %s%s.", strncmp(gate, "undecided", 9) ? "" : "is ",
			gate);
	fputs("\n\n", file);
	rows_init(&shown);

	int ret = give_main_rows(rows, true, &shown.sink);
	if (!ret)
		markdown_put_rows(file, &shown);
	rows_release(&shown);
	return ret;
}

static int
print_table(const struct rows *rows, FILE *file)
{
	struct row_sink *sink = output_open(file, OUTPUT_TABLE);

	output_terminal_text(file, find_note(rows, DIFF_NOTE_SUMMARY));
	fputs("\n\n", file);

	int ret = sink ? give_main_rows(rows, false, sink) : -ENOMEM;
	output_close(sink);
	return ret;
}

int
diff_print(const struct rows *rows, bool as_markdown, FILE *file)
{
	int ret = (as_markdown ? print_markdown : print_table)(rows, file);

	if (ret)
		return ret;
	print_edits(rows, as_markdown, file);
	return fflush(file) ? -errno : ferror(file) ? -EIO : 0;
}
