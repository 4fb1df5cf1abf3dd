#include "analysis/format/pen.h"

#include <errno.h>
#include <math.h>

#define NOT_UTF8 UINT32_MAX
#define ESCAPED_MAX_BYTES 16

void
pen_init_for_text(struct pen *pen, FILE *file)
{
	pen->file = file;
	pen->error = 0;
	pen->passed_bytes = 0;
	pen->used = 0;
}

void
pen_init(struct pen *pen, FILE *file)
{
	pen_init_for_text(pen, file);
	digits_prepare();
}

void
pen_empty(struct pen *pen)
{
	if (fwrite(pen->text, 1, pen->used, pen->file) != pen->used && !pen->error)
		pen->error = errno ? -errno : -EIO;
	pen->passed_bytes += pen->used;
	pen->used = 0;
}

int
pen_flush(struct pen *pen)
{
	pen_empty(pen);
	if (fflush(pen->file) && !pen->error)
		pen->error = -errno;
	return pen->error;
}

void
pen_put(struct pen *pen, const char *text)
{
	for (size_t left = strlen(text), part; left; left -= part, text += part) {
		part = MIN(left, PEN_BYTES);
		pen_advance(pen, mempcpy(pen_reserve(pen, part), text, part));
	}
}

/* The character that @text begins with, or NOT_UTF8 with a length of 1. */
static uint32_t
decode(const unsigned char *text, size_t *length)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t count = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0x7f >> count);

	*length = 1;
	if (text[0] < 0x80)
		return text[0];
	if (text[0] < 0xc0 || text[0] > 0xf4)
		return NOT_UTF8;
	for (size_t i = 1; i < count; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return NOT_UTF8;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[count] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return NOT_UTF8;
	*length = count;
	return code;
}

/* C0, C1, line separators and the marks that reorder text. */
static bool
is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Consumes one character. JSON hides '<' too, so that it can stand in a page's script. */
static char *
escape_character(char *to, const char **text, enum escape escape)
{
	const unsigned char *from = (const unsigned char *)*text;
	size_t length;
	uint32_t code = decode(from, &length);

	*text += length;
	if (escape == ESCAPE_JSON) {
		if (code == NOT_UTF8 || is_control(code) || code == '<')
			return to + sprintf(to, "\\u%04x", code == NOT_UTF8 ? 0xfffd : code);
		if (code == '"' || code == '\\')
			*to++ = '\\';
	} else if (escape == ESCAPE_CSV && code == '"') {
		*to++ = '"';
	} else if (escape == ESCAPE_CSV && (code == '\n' || code == '\t')) {
		return mempcpy(to, from, 1);
	} else if (code == NOT_UTF8 || is_control(code)) {
		return to + (length == 1 ? sprintf(to, "\\x%02x", from[0])
					 : sprintf(to, "\\u%04x", code));
	}
	return mempcpy(to, from, length);
}

void
pen_put_escaped(struct pen *pen, const char *text, enum escape escape)
{
	bool is_quoted =
		escape == ESCAPE_JSON || (escape == ESCAPE_CSV && strpbrk(text, ",;\"\n\t"));
	char *to = pen_reserve(pen, 2 * ESCAPED_MAX_BYTES);

	if (is_quoted)
		*to++ = '"';
	/* A spreadsheet would run it as a formula. */
	if (escape == ESCAPE_CSV && strspn(text + strspn(text, " \t\n"), "=+-@"))
		*to++ = '\'';
	while (*text) {
		if (to > pen->text + PEN_BYTES - 2 * ESCAPED_MAX_BYTES) {
			pen_advance(pen, to);
			to = pen_reserve(pen, PEN_BYTES);
		}
		if (pen_is_plain(*text))
			*to++ = *text++;
		else
			to = escape_character(to, &text, escape);
	}
	if (is_quoted)
		*to++ = '"';
	pen_advance(pen, to);
}

void
escape_for_terminal(char *to, size_t size_bytes, const char *text)
{
	for (size_t used = strlen(to); *text;) {
		char one[ESCAPED_MAX_BYTES];
		size_t length = escape_character(one, &text, ESCAPE_TERMINAL) - one;

		if (used + length >= size_bytes)
			return;
		memcpy(to + used, one, length);
		used += length;
		to[used] = '\0';
	}
}

void
pen_put_json_cell(struct pen *pen, const struct cell *cell)
{
	char *to = pen_reserve(pen, DIGITS_MAX);

	if (cell->type == CELL_UINT)
		pen_advance(pen, digits_put_uint(to, cell->uint));
	else if (cell->type == CELL_INT)
		pen_advance(pen, digits_put_int(to, cell->sint));
	else if (cell->type == CELL_REAL && isfinite(cell->real))
		pen_advance(pen, digits_put_real(to, cell->real));
	else if (cell->type == CELL_BOOL)
		pen_put(pen, cell->uint ? "true" : "false");
	else if (cell->type == CELL_TEXT && cell->text)
		pen_put_escaped(pen, cell->text, ESCAPE_JSON);
	else
		pen_put(pen, cell->type == CELL_JSON ? cell->text : "null");
}

void
pen_put_flags(struct pen *pen, uint32_t flags, const char *quote, const char *separator)
{
	for (const char *before = ""; flags; flags &= flags - 1, before = separator) {
		const char *name = pq_result_flag_get_name(flags & -flags);

		pen_put(pen, before);
		pen_put(pen, quote);
		pen_put(pen, name ? name : "unknown");
		pen_put(pen, quote);
	}
}
