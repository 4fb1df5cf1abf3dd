/* As much of the preprocessor's lexing as it takes to find directives and names. */
#pragma once

#include <stddef.h>

/*
 * A copy of @source, for the caller to free, that has no comments, line splices or other spellings
 * of '#'. Lines keep their numbers. NULL if memory ran out.
 */
char *
lexer_simplify(const char *source);

/* Of the name or number at @text; 0 if there is none. */
size_t
lexer_word_length(const char *text);

/* Of the word, literal or single character at @text; 0 at the end. */
size_t
lexer_token_length(const char *text);

const char *
lexer_skip_blanks(const char *text);

/* What follows the '#' and any blanks, or NULL if @line is no directive. */
const char *
lexer_find_directive(const char *line);
