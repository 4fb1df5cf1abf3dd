/* A list of strings that it owns. A zeroed one is empty. */
#pragma once

#include "util/array.h"

struct words {
	char **items; /* ends with NULL once anything is added, as execve() wants */
	size_t count;
	size_t capacity;
	bool is_incomplete; /* memory ran out */
};

void
words_add(struct words *words, const char *word);

PRINTF_LIKE(2) void words_add_format(struct words *words, const char *format, ...);

/* Returns whether the word was new. */
bool
words_add_new(struct words *words, const char *word, size_t length);

/* Adds the words of a command line, in which double quotes keep spaces. Accepts NULL. */
void
words_split(struct words *words, const char *line);

/* The words with @separator after each, for the caller to free. NULL if any is missing. */
char *
words_join(const struct words *words, const char *separator);

void
words_clear(struct words *words);
