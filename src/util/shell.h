/* Writes words for a user to paste into a shell. */
#pragma once

#include <stdio.h>
#include <string.h>

static inline void
shell_print_word(FILE *file, const char *word)
{
	const char *quote = !*word || strpbrk(word, " \t\n'\"\\$`*?[]{}()<>|&;#~!") ? "'" : "";

	fputs(quote, file);
	for (const char *letter = word; *letter; letter++)
		fprintf(file, "%.*s", *letter == '\'' ? 4 : 1, *letter == '\'' ? "'\\''" : letter);
	fputs(quote, file);
}
