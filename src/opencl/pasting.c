#include "opencl/pasting.h"

#include "opencl/lexer.h"

static bool
is_parameter(const char *word, size_t length, const char *list, const char *list_end)
{
	for (const char *at = list; at < list_end; at += lexer_token_length(at)) {
		if (lexer_word_length(at) == length && strncmp(at, word, length) == 0)
			return true;
	}
	return strncmp(word, "__VA_ARGS__", strlen("__VA_ARGS__")) == 0;
}

static bool
starts_paste(const char *text)
{
	return text[0] == '#' && text[1] == '#';
}

/* For a body with "a##b", lists "#a #b" and "a##b": what goes in, and what comes out. */
static void
list_operations(const char *list, const char *body, struct words *operands, struct words *pastes)
{
	bool follows_operator = false;

	for (const char *at = lexer_skip_blanks(body); *at;) {
		const char *after = lexer_skip_blanks(at + lexer_token_length(at));
		size_t length = lexer_word_length(at);

		if (length && (follows_operator || starts_paste(after))) {
			bool goes_on = starts_paste(after) &&
				       lexer_word_length(lexer_skip_blanks(after + 2));

			if (is_parameter(at, length, list, body))
				words_add_format(operands, "#%.*s", (int)length, at);
			words_add_format(pastes, "%.*s%s", (int)length, at, goes_on ? "##" : "");
		}
		follows_operator = *at == '#';
		at = after;
	}
}

/* Adds @line, in which the macro's name is at @name. */
static bool
trace_definition(struct words *out, const char *line, const char *name)
{
	const char *list = name + lexer_word_length(name);
	const char *body = *list == '(' ? strchrnul(list, ')') : list;
	struct words operands = { 0 }, pastes = { 0 };

	body += *body == ')';
	body += *body == '=';
	list_operations(list, body, &operands, &pastes);

	bool has_any = pastes.count;
	char *first = words_join(&operands, " "), *second = words_join(&pastes, " ");
	out->is_incomplete |= !first || !second;
	if (has_any && first && second)
		words_add_format(out, "%.*s PERFQUERY_TRACE(%s%s) %s", (int)(body - line), line,
				 first, second, body);
	else
		words_add(out, line);
	free(first);
	free(second);
	words_clear(&operands);
	words_clear(&pastes);
	return has_any;
}

bool
pasting_trace_option(struct words *command, const char *option)
{
	if (option[1] == 'D')
		return trace_definition(command, option, option + 2);
	words_add(command, option);
	return false;
}

bool
pasting_trace_file(struct words *lines, const char *source)
{
	char *text = lexer_simplify(source), *rest = text;
	bool has_any = false;

	lines->is_incomplete |= !text;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *directive = lexer_find_directive(line);

		if (directive && strncmp(directive, "define", strlen("define")) == 0)
			has_any |= trace_definition(
				lines, line, lexer_skip_blanks(directive + strlen("define")));
		else
			words_add(lines, line);
	}
	free(text);
	return has_any;
}

bool
pasting_read_log(struct macros *macros, char *log)
{
	bool has_ended = false;

	for (char *line; (line = strsep(&log, "\n"));) {
		char *text = strstr(line, "'@\"");

		if (!text)
			continue;
		*strrchr(text, '"') = '\0';
		if (strcmp(text, "'@\"perfquery_end") == 0)
			has_ended = true;
		else
			macros_add_names(macros, text);
	}
	return has_ended;
}
