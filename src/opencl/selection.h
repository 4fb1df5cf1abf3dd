/* Which kernels and lines to watch. Parsed by the command, the layer and the instrumenter alike. */
#pragma once

#include "util/array.h"

#define BEIGNET_VARIABLE "OCL_PROFILING_LINES"

#define SELECTION_MAX_BYTES 65536
#define SELECTION_ERROR_BYTES 256

enum selection_syntax {
	SELECTION_PLAIN,   /* KERNEL[:LINES] */
	SELECTION_BEIGNET, /* KERNEL:MODE[:LINES] */
};

enum print_mode {
	PRINT_NOTHING,
	PRINT_LINES,
	PRINT_LISTING,
	PRINT_THREADS,
};

struct line_range {
	uint32_t first, last;
};

struct selector {
	char *pattern;
	enum print_mode mode;
	ARRAY_OF(struct line_range) ranges; /* none: every line */
};

struct selection {
	ARRAY_OF(struct selector) selectors;
};

/* Adds the selectors in @text. On failure it adds none, and says why in @error. */
bool
selection_parse(struct selection *selection, const char *text, enum selection_syntax syntax,
		char error[SELECTION_ERROR_BYTES]);

/* The selection in plain syntax, for the caller to free. NULL if memory ran out. */
char *
selection_format(const struct selection *selection);

void
selection_clear(struct selection *selection);

bool
selector_matches(const struct selector *selector, const char *kernel);

bool
selection_matches(const struct selection *selection, const char *kernel);
