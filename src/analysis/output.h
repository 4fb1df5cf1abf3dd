/*
 * Rows of data, and where they go. Whatever makes rows gives them to a sink: output_open() makes
 * one that prints a table, CSV or JSON, and "analysis/rows.h" one that keeps them.
 */
#pragma once

#include <perfquery/result.h>
#include <stdio.h>

#include "util/name-list.h"
#include "util/util.h"

enum cell_type {
	CELL_ABSENT, /* does not apply to this row: JSON leaves the key out */
	CELL_NULL,   /* unknown; `text` is the reason */
	CELL_UINT,
	CELL_INT,
	CELL_REAL, /* printed as null unless finite */
	CELL_BOOL, /* in `uint` */
	CELL_TEXT, /* anyone's bytes: each format escapes them */
	CELL_JSON, /* JSON that we made, for nested values; other formats show it as text */
};

struct cell {
	enum cell_type type;
	union {
		uint64_t uint;
		int64_t sint;
		double real;
		const char *text;
	};
};

#define cell_null(reason) ((struct cell){ .type = CELL_NULL, .text = (reason) })
#define cell_uint(value) ((struct cell){ .type = CELL_UINT, .uint = (value) })
#define cell_int(value) ((struct cell){ .type = CELL_INT, .sint = (value) })
#define cell_real(value) ((struct cell){ .type = CELL_REAL, .real = (value) })
#define cell_bool(value) ((struct cell){ .type = CELL_BOOL, .uint = (value) })
#define cell_text(value) ((struct cell){ .type = CELL_TEXT, .text = (value) })
#define cell_json(value) ((struct cell){ .type = CELL_JSON, .text = (value) })

enum column_kind {
	COLUMN_PLAIN,	/* a member of the row's JSON object */
	COLUMN_KEY,	/* the same; the keys together tell rows apart, and `diff` joins on them */
	COLUMN_COUNTER, /* a member of the row's "counters"; these columns come last */
};

/* The names of a counter that was asked for by name, and is not called the same on every GPU. */
struct column_aliases {
	const char *names; /* separated by spaces; the masks have a bit for each */
	uint32_t all;	   /* without those that the set gives to another counter */
	uint32_t asked, own;
};

struct column {
	const char *name;
	const char *unit; /* may be NULL; tables scale "ns", "bytes", "hz" and others for people */
	enum column_kind kind;
	bool is_detail; /* tables leave it out */
	struct column_aliases aliases;
};

struct table_device {
	const char *platform;
	bool is_simulated;
};

/* What all rows share. It must stay valid until the sink has ended. */
struct table {
	const struct column *columns;
	size_t column_count;
	const struct table_device *devices;
	size_t device_count;
};

struct row {
	const struct cell *cells; /* one for each column; lent during the call */
	uint32_t flags;		  /* enum pq_result_flag */
	/* For repeated runs, else NULL: each column's standard deviation, or a negative number. */
	const double *spreads;
};

/* Calls go begin, then rows and notes, then end. Each returns 0 or a negative errno. */
struct row_sink {
	int (*begin)(struct row_sink *sink, const struct table *table);
	int (*row)(struct row_sink *sink, const struct row *row);
	/*
	 * Something about all rows: a line under a table, a top-level key in JSON; CSV has no place
	 * for it. Text notes of one name become a list if the name ends in "[]".
	 */
	int (*note)(struct row_sink *sink, const char *name, struct cell value);
	/* @flags hold for the data as a whole; those of the rows are added. */
	int (*end)(struct row_sink *sink, uint32_t flags);
};

/* Numeric cells as a double. False for the others. */
bool
cell_get_number(const struct cell *cell, double *number);

/* Whether its numbers name things, so that their digits are not grouped. */
bool
column_is_identifier(const struct column *column);

/* Takes the first name out of @mask. False if it has none. */
bool
column_next_alias(const struct column *column, uint32_t *mask, char name[NAME_LIST_NAME_BYTES]);

/*
 * The column of a set's counter, and its cell: the value, or null with the reason. @asked has the
 * names that the user chose counters by, separated by commas, or is NULL.
 */
struct column
column_of_counter(const struct pq_metric_set *set, size_t index, const char *asked);
struct cell
cell_of_counter(struct pq_result *result, size_t index);

enum output_format {
	OUTPUT_TABLE,
	OUTPUT_CSV,
	OUTPUT_JSON,
	/* For intervals: each begin..end is one JSON object on one line. */
	OUTPUT_JSON_LINES,
};

/* "table", "csv", "json", NULL: for cli_parse_choice(). */
extern const char *const output_format_names[];

/*
 * A sink that prints to @file, or NULL if memory ran out. It may begin and end many times: each
 * end flushes, and CSV has its header only once. A table of few rows and many counters is printed
 * with a line for each counter.
 */
struct row_sink *
output_open(FILE *file, enum output_format format);

/* Leaves the file open. Accepts NULL. */
void
output_close(struct row_sink *sink);

/* For those who print on their own. The first adds the quotes that are needed. */
void
output_csv_field(FILE *file, const char *text);
void
output_terminal_text(FILE *file, const char *text);

/* The same, but tabs and the ends of lines stay. The last line gets one too. */
void
output_terminal_lines(FILE *file, const char *text);

/* A unit of Intel's as people write it, where the two differ: its "gbps" are bytes, not bits. */
const char *
output_format_unit(const char *unit);

/* A cell for people, such as "1.25 ms" or "12,345", cut to fit and safe for a terminal. */
void
output_format_cell(const struct cell *cell, const char *unit, char *text, size_t size_bytes);
