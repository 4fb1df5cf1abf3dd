#include "opencl/words.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

static void
adopt(struct words *words, char *word)
{
	if (!word || !array_reserve(words, 2)) {
		words->is_incomplete = true;
		free(word);
		return;
	}
	words->items[words->count++] = word;
	words->items[words->count] = NULL;
}

void
words_add(struct words *words, const char *word)
{
	adopt(words, word ? strdup(word) : NULL);
}

void
words_add_format(struct words *words, const char *format, ...)
{
	va_list arguments;
	char *word;

	va_start(arguments, format);
	adopt(words, vasprintf(&word, format, arguments) < 0 ? NULL : word);
	va_end(arguments);
}

static bool
words_include(const struct words *words, const char *word, size_t length)
{
	array_for_each(item, words) {
		if (strncmp(*item, word, length) == 0 && !(*item)[length])
			return true;
	}
	return false;
}

bool
words_add_new(struct words *words, const char *word, size_t length)
{
	if (words_include(words, word, length))
		return false;
	adopt(words, strndup(word, length));
	return true;
}

void
words_split(struct words *words, const char *line)
{
	while (line && *(line += strspn(line, " \t\r\n\f\v"))) {
		char *word = calloc(1, strlen(line) + 1), *end = word;

		for (bool is_quoted = false; *line && (is_quoted || !isspace((unsigned char)*line));
		     line++) {
			is_quoted ^= *line == '"';
			if (word && *line != '"')
				*end++ = *line;
		}
		adopt(words, word);
	}
}

char *
words_join(const struct words *words, const char *separator)
{
	size_t size = 1;

	array_for_each(word, words)
		size += strlen(*word) + strlen(separator);

	char *text = words->is_incomplete ? NULL : calloc(1, size), *end = text;
	for (size_t i = 0; text && i < words->count; i++)
		end = stpcpy(stpcpy(end, words->items[i]), separator);
	return text;
}

void
words_clear(struct words *words)
{
	array_for_each(word, words)
		free(*word);
	free(words->items);
	*words = (struct words){ 0 };
}
