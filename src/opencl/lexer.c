#include "opencl/lexer.h"

#include <ctype.h>

#include "util/util.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct writer {
	char *end;
	size_t owed_count; /* newlines that were taken out of this line */
};

static void
put(struct writer *writer, char letter)
{
	*writer->end++ = letter;
	for (; letter == '\n' && writer->owed_count; writer->owed_count--)
		*writer->end++ = '\n';
}

/* One character, whether it is written plainly, as a trigraph, or as another system's newline. */
static char
take_letter(const char **text)
{
	const char *at = *text;

	if (at[0] == '?' && at[1] == '?' && (at[2] == '=' || at[2] == '/')) {
		*text += 3;
		return at[2] == '=' ? '#' : '\\';
	}
	*text += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
	return (char)(*at == '\r' ? '\n' : *at);
}

static void
join_lines(const char *source, struct writer *writer)
{
	while (*source) {
		char letter = take_letter(&source);
		const char *after = letter == '\\' ? lexer_skip_blanks(source) : "";

		if (*after && take_letter(&after) == '\n') {
			source = after;
			writer->owed_count++;
		} else {
			put(writer, letter);
		}
	}
}

static const char *
skip_comment(const char *text, struct writer *writer)
{
	if (text[1] == '/')
		return text + strcspn(text, "\n");
	for (text += 2; *text && !(text[0] == '*' && text[1] == '/'); text++)
		writer->owed_count += *text == '\n';
	return *text ? text + 2 : text;
}

char *
lexer_simplify(const char *source)
{
	char *text = calloc(1, strlen(source) + 1);

	if (!text)
		return NULL;
	if (strncmp(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		source += strlen(BYTE_ORDER_MARK);
	join_lines(source, &(struct writer){ text });

	struct writer writer = { text };
	for (const char *at = text; *at;) {
		if (at[0] == '/' && (at[1] == '*' || at[1] == '/')) {
			at = skip_comment(at, &writer);
			put(&writer, ' ');
		} else if (at[0] == '%' && at[1] == ':') {
			at += 2;
			put(&writer, '#');
		} else {
			for (size_t length = lexer_token_length(at); length; length--)
				put(&writer, *at++);
		}
	}
	*writer.end = '\0';
	return text;
}

size_t
lexer_word_length(const char *text)
{
	const unsigned char *at = (const unsigned char *)text;

	while (*at >= 0x80 || isalnum(*at) || *at == '_' || *at == '$')
		at++;
	return (size_t)((const char *)at - text);
}

size_t
lexer_token_length(const char *text)
{
	size_t length = 1;

	if (*text != '"' && *text != '\'') {
		length = lexer_word_length(text);
		return length ? length : *text != '\0';
	}
	while (text[length] && text[length] != *text && text[length] != '\n')
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return length + (text[length] == *text);
}

const char *
lexer_skip_blanks(const char *text)
{
	return text + strspn(text, " \t\f\v");
}

const char *
lexer_find_directive(const char *line)
{
	line = lexer_skip_blanks(line);
	return *line == '#' ? lexer_skip_blanks(line + 1) : NULL;
}
