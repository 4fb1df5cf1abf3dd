#include "opencl/instrument/text.h"

#include <stdarg.h>

void
give_up(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

char *
text_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		give_up("out of memory");
	return text;
}

static size_t
closing_quote(const char *text, size_t at)
{
	char quote = text[at++];

	while (text[at] && text[at] != quote)
		at += text[at] == '\\' && text[at + 1] ? 2 : 1;
	return at;
}

size_t
text_find(const char *text, size_t at, const char *wanted)
{
	for (int depth = 0; text[at]; at += text[at] != '\0') {
		char letter = text[at];

		if (depth <= 0 && strchr(wanted, letter))
			return at;
		if (letter == '"' || letter == '\'')
			at = closing_quote(text, at);
		else if (letter == '#')
			at += strcspn(text + at, "\n");
		else if (strchr("([{", letter))
			depth++;
		else if (strchr(")]}", letter))
			depth--;
	}
	give_up("expected one of \"%s\" before the end of the source", wanted);
}

size_t
text_leave_directive(const char *text, size_t at)
{
	const char *newline = memrchr(text, '\n', at);
	const char *line = newline ? newline + 1 : text;

	return line[strspn(line, " \t")] == '#' ? (size_t)(line - text) : at;
}

void
edits_add(struct edits *edits, size_t at, size_t removed, const char *inserted)
{
	struct edit edit = { at, removed, edits->list.count, inserted };

	push(&edits->list, edit);
}

static int
compare_edits(const void *left, const void *right)
{
	const struct edit *a = left, *b = right;

	if (a->at != b->at)
		return a->at < b->at ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

void
edits_apply(struct edits *edits, const char *text, FILE *out)
{
	size_t done = 0;

	if (edits->list.count)
		qsort(edits->list.items, edits->list.count, sizeof(struct edit), compare_edits);
	array_for_each(edit, &edits->list) {
		if (edit->at < done)
			give_up("two changes to the source overlap");
		fwrite(text + done, 1, edit->at - done, out);
		fputs(edit->inserted, out);
		done = edit->at + edit->removed;
	}
	fputs(text + done, out);
}
