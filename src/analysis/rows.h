/* A sink that keeps its rows, with copies of all text. */
#pragma once

#include "analysis/output.h"
#include "util/array.h"

struct rows_note {
	const char *name;
	struct cell value;
};

struct rows {
	struct row_sink sink;
	struct table table;
	ARRAY_OF(struct row) rows;
	ARRAY_OF(struct rows_note) notes;
	uint32_t flags; /* of the whole, and of every row */
	ARRAY_OF(void *) blocks;
};

/* Then give &rows->sink to whatever makes rows. */
void
rows_init(struct rows *rows);

void
rows_release(struct rows *rows);

/* Gives everything to another sink, from begin to end. */
int
rows_replay(const struct rows *rows, struct row_sink *sink);
