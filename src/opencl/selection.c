#include "opencl/selection.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$*?[]!^-"

static bool
take(const char **at, char wanted)
{
	*at += strspn(*at, " ");
	if (**at != wanted)
		return false;
	++*at;
	return true;
}

static bool
take_number(const char **at, uint32_t *number)
{
	uint64_t value = 0;

	for (*at += strspn(*at, " "); isdigit((unsigned char)**at) && value <= UINT32_MAX; ++*at)
		value = value * 10 + (uint64_t)(**at - '0');
	*number = (uint32_t)value;
	return value >= 1 && value <= UINT32_MAX;
}

/* These return what is wrong, or NULL. */
static const char *
parse_ranges(struct selector *selector, const char **at)
{
	do {
		struct line_range range;

		if (!take_number(at, &range.first))
			return "expected a line number, from 1";
		range.last = range.first;
		if (take(at, '-') && (!take_number(at, &range.last) || range.last < range.first))
			return "a range must end at or after its first line";
		if (!array_push(&selector->ranges, range))
			return "out of memory";
	} while (take(at, ','));
	return NULL;
}

static const char *
parse_selector(struct selector *selector, const char **at, enum selection_syntax syntax)
{
	size_t length = strspn(*at, NAME_LETTERS);
	uint32_t mode;

	if (!length || isdigit((unsigned char)**at))
		return "expected a kernel's name or a glob";
	selector->pattern = strndup(*at, length);
	if (!selector->pattern)
		return "out of memory";
	*at += length;

	if (syntax == SELECTION_BEIGNET) {
		if (!take(at, ':') || !take_number(at, &mode) || mode > PRINT_THREADS)
			return "the mode must be 1 (lines), 2 (listing) or 3 (threads)";
		selector->mode = mode;
	}
	return take(at, ':') ? parse_ranges(selector, at) : NULL;
}

static void
keep_first(struct selection *selection, size_t count)
{
	while (selection->selectors.count > count) {
		struct selector *last = &selection->selectors.items[--selection->selectors.count];

		free(last->pattern);
		free(last->ranges.items);
	}
}

bool
selection_parse(struct selection *selection, const char *text, enum selection_syntax syntax,
		char error[SELECTION_ERROR_BYTES])
{
	size_t before = selection->selectors.count;
	const char *at = text;
	const char *fault = strlen(text) > SELECTION_MAX_BYTES ? "longer than 64 KiB" : NULL;

	while (!fault) {
		if (!array_push(&selection->selectors, (struct selector){ 0 })) {
			fault = "out of memory";
			break;
		}
		fault = parse_selector(&selection->selectors.items[selection->selectors.count - 1],
				       &at, syntax);
		if (fault || take(&at, ';'))
			continue;
		if (!*at)
			return true;
		fault = "unexpected character";
	}
	keep_first(selection, before);
	snprintf(error, SELECTION_ERROR_BYTES, "\"%.60s\", column %zu: %s; write %s", text,
		 (size_t)(at - text) + 1, fault,
		 syntax == SELECTION_BEIGNET ? "KERNEL:MODE:L0,L1,..., as in blur:1:12,20-24"
					     : "KERNEL[:L0,L1,...], as in blur:12,20-24");
	return false;
}

char *
selection_format(const struct selection *selection)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	array_for_each(selector, &selection->selectors) {
		fprintf(out, "%s%s", selector == selection->selectors.items ? "" : ";",
			selector->pattern);
		array_for_each(range, &selector->ranges) {
			fprintf(out, "%c%u", range == selector->ranges.items ? ':' : ',',
				range->first);
			if (range->last != range->first)
				fprintf(out, "-%u", range->last);
		}
	}
	fclose(out);
	return text;
}

void
selection_clear(struct selection *selection)
{
	keep_first(selection, 0);
	free(selection->selectors.items);
	*selection = (struct selection){ 0 };
}

bool
selector_matches(const struct selector *selector, const char *kernel)
{
	return fnmatch(selector->pattern, kernel, 0) == 0;
}

bool
selection_matches(const struct selection *selection, const char *kernel)
{
	array_for_each(selector, &selection->selectors) {
		if (selector_matches(selector, kernel))
			return true;
	}
	return false;
}
