/* Searches and edits preprocessed source. The tool is short-lived: it frees nothing. */
#pragma once

#include <stdio.h>

#include "util/array.h"

/* Tells the layer why the program cannot be instrumented, and exits. */
PRINTF_LIKE(1) _Noreturn void give_up(const char *format, ...);

#define push(array, ...) (array_push(array, __VA_ARGS__) ? (void)0 : give_up("out of memory"))

PRINTF_LIKE(1) char *text_format(const char *format, ...);

/* The first of the characters @wanted from @at on, outside brackets, literals and directives. */
size_t
text_find(const char *text, size_t at, const char *wanted);

/* The start of the line if @at is in a directive, else @at. */
size_t
text_leave_directive(const char *text, size_t at);

struct edit {
	size_t at, removed, order;
	const char *inserted;
};

struct edits {
	ARRAY_OF(struct edit) list;
};

/* Edits at one position are applied in the order in which they were added. */
void
edits_add(struct edits *edits, size_t at, size_t removed, const char *inserted);

void
edits_apply(struct edits *edits, const char *text, FILE *out);
