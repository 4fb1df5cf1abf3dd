/* Finds the longest common subsequence of lines, and prints what is not in it. */
#include "analysis/diff/source-diff.h"

#include <stdio.h>

#include "util/array.h"

#define CONTEXT_LINES 2
#define MOST_PRINTED_LINES 200

/* Beyond this, all between the first difference and the last is shown as replaced. */
#define MOST_CELLS (4 << 20)

struct line {
	const char *text;
	size_t length;
	char mark; /* ' ', '-' or '+' */
};

struct lines {
	struct line *items;
	size_t count, capacity;
};

static bool
split(struct lines *lines, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		if (!array_push(lines, (struct line){ text, length - (length &&
								      text[length - 1] == '\r') }))
			return false;
		text += length + (text[length] == '\n');
	}
	return array_reserve(lines, 1);
}

static bool
are_equal(const struct line *a, const struct line *b)
{
	return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

static void
take(struct lines *script, const struct line *line, char mark)
{
	script->items[script->count++] = (struct line){ line->text, line->length, mark };
}

static void
merge_middle(struct lines *script, const struct line *a, size_t rows, const struct line *b,
	     size_t columns)
{
	size_t step = columns + 1;
	uint16_t *common = rows < MOST_CELLS / step ? calloc((rows + 1) * step, 2) : NULL;

	for (size_t i = rows; common && i--;) {
		for (size_t j = columns; j--;) {
			uint16_t *at = &common[i * step + j];

			*at = are_equal(&a[i], &b[j]) ? at[step + 1] + 1 : MAX(at[step], at[1]);
		}
	}
	for (size_t i = 0, j = 0; i < rows || j < columns;) {
		if (common && i < rows && j < columns && are_equal(&a[i], &b[j])) {
			take(script, &a[i++], ' ');
			j++;
		} else if (i < rows && (!common || j == columns ||
					common[(i + 1) * step + j] >= common[i * step + j + 1])) {
			take(script, &a[i++], '-');
		} else {
			take(script, &b[j++], '+');
		}
	}
	free(common);
}

static void
merge(struct lines *script, const struct lines *a, const struct lines *b)
{
	size_t head = 0, tail = 0, most = MIN(a->count, b->count);

	for (; head < most && are_equal(&a->items[head], &b->items[head]); head++)
		take(script, &a->items[head], ' ');
	while (head + tail < most &&
	       are_equal(&a->items[a->count - 1 - tail], &b->items[b->count - 1 - tail]))
		tail++;
	merge_middle(script, a->items + head, a->count - head - tail, b->items + head,
		     b->count - head - tail);
	for (; tail; tail--)
		take(script, &a->items[a->count - tail], ' ');
}

static bool
is_shown(const struct lines *script, size_t at)
{
	for (size_t i = at - MIN(at, CONTEXT_LINES); i < MIN(at + CONTEXT_LINES + 1, script->count);
	     i++) {
		if (script->items[i].mark != ' ')
			return true;
	}
	return false;
}

static void
print(FILE *file, const struct lines *script)
{
	size_t numbers[2] = { 1, 1 }, printed = 0;

	for (size_t at = 0; at < script->count;) {
		size_t end = at, counts[2] = { 0 };
		bool is_hunk = is_shown(script, at);

		for (; end < script->count && is_shown(script, end) == is_hunk; end++) {
			counts[0] += script->items[end].mark != '+';
			counts[1] += script->items[end].mark != '-';
		}
		if (is_hunk && printed < MOST_PRINTED_LINES)
			fprintf(file, "@@ -%zu,%zu +%zu,%zu @@\n", numbers[0], counts[0],
				numbers[1], counts[1]);
		for (; is_hunk && at < end; at++) {
			const struct line *line = &script->items[at];

			if (printed++ < MOST_PRINTED_LINES)
				fprintf(file, "%c%.*s\n", line->mark, (int)line->length,
					line->text);
		}
		numbers[0] += counts[0];
		numbers[1] += counts[1];
		at = end;
	}
	if (printed > MOST_PRINTED_LINES)
		fprintf(file, "@@ %zu more lines @@\n", printed - MOST_PRINTED_LINES);
}

char *
source_diff(const char *before, const char *after)
{
	struct lines a = { 0 }, b = { 0 }, script = { 0 };
	char *text = NULL;
	size_t size;

	FILE *file =
		split(&a, before) && split(&b, after) && array_reserve(&script, a.count + b.count)
			? open_memstream(&text, &size)
			: NULL;
	if (file) {
		merge(&script, &a, &b);
		print(file, &script);
		fclose(file);
	}
	free(a.items);
	free(b.items);
	free(script.items);
	return text;
}
