/* Buffered writing of text, with the escaping that each format needs. */
#pragma once

#include "analysis/format/digits.h"
#include "analysis/output.h"

#define PEN_BYTES 65536

struct pen {
	FILE *file;
	int error;	       /* the negative errno of the first write that failed */
	uint64_t passed_bytes; /* to the FILE */
	size_t used;
	char text[PEN_BYTES];
};

enum escape {
	ESCAPE_JSON,
	ESCAPE_CSV,
	ESCAPE_TERMINAL,
};

void
pen_init(struct pen *pen, FILE *file);

/* Quicker, for a pen that is given no numbers: digits.h is not made ready. */
void
pen_init_for_text(struct pen *pen, FILE *file);

/* Hands the text to the FILE. */
void
pen_empty(struct pen *pen);

/* Flushes the FILE too, and returns pen->error. */
int
pen_flush(struct pen *pen);

/* Where @size_bytes, at most PEN_BYTES, can be written. Then call pen_advance(). */
static inline char *
pen_reserve(struct pen *pen, size_t size_bytes)
{
	if (pen->used + size_bytes > PEN_BYTES)
		pen_empty(pen);
	return pen->text + pen->used;
}

static inline void
pen_advance(struct pen *pen, const char *end)
{
	pen->used = end - pen->text;
}

static inline void
pen_put_char(struct pen *pen, char letter)
{
	*pen_reserve(pen, 1) = letter;
	pen->used++;
}

/* Whether no format escapes it. */
static inline bool
pen_is_plain(char letter)
{
	return (letter > '\\' && letter <= '~') ||
	       (letter >= ' ' && letter < '\\' && letter != '"' && letter != '<');
}

/* Text of our own, as it is. */
void
pen_put(struct pen *pen, const char *text);

/* Anyone's text. JSON and CSV get their quotes. */
void
pen_put_escaped(struct pen *pen, const char *text, enum escape escape);

void
pen_put_json_cell(struct pen *pen, const struct cell *cell);

/* The names of flags, each between @quote, with @separator between them. */
void
pen_put_flags(struct pen *pen, uint32_t flags, const char *quote, const char *separator);

/* Appends to the string in @to what fits of @text, made safe for a terminal. */
void
escape_for_terminal(char *to, size_t size_bytes, const char *text);
