/* Calls any GL function with arguments from a script, so that tests can be written in Python. */
#include "gl-drive.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

#define MAX_ARGUMENTS 11
#define GUARD_BYTES 1024
#define UNTOUCHED 0xa5

typedef long (*generic_function)(long, long, long, long, long, long, long, long, long, long, long);

struct buffer {
	uint8_t *bytes;
	size_t size;
};

/* A number, `outN` for N bytes of output, or `inHEX` for input bytes. */
static long
parse_argument(const char *word, struct buffer *buffer)
{
	bool is_input = strncmp(word, "in", 2) == 0;

	if (!is_input && strncmp(word, "out", 3) != 0)
		return script_number(word);
	buffer->size = is_input ? strlen(word + 2) / 2 : (size_t)script_number(word + 3);
	buffer->bytes = malloc(buffer->size + GUARD_BYTES);
	memset(buffer->bytes, UNTOUCHED, buffer->size + GUARD_BYTES);
	for (size_t i = 0; is_input && i < buffer->size; i++)
		sscanf(word + 2 + 2 * i, "%2hhx", &buffer->bytes[i]);
	return (long)buffer->bytes;
}

/* call FUNCTION ARGUMENT...: gives the buffers in hex, the result, and the GL error. */
static long
call(char **words)
{
	generic_function function = (generic_function)find_function(words[0]);
	struct buffer buffers[MAX_ARGUMENTS] = { 0 };
	long a[MAX_ARGUMENTS];
	bool overran = false;

	for (size_t i = 0; i < MAX_ARGUMENTS; i++)
		a[i] = parse_argument(words[1 + i], &buffers[i]);

	long result = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
	if (strncmp(words[0], "glGetString", 11) == 0 && result)
		script_print("\"text\": \"%s\"", (const char *)result);
	fputs("\"buffers\": [", stdout);
	for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
		fputs(i ? ", \"" : "\"", stdout);
		for (size_t j = 0; j < buffers[i].size; j++)
			printf("%02x", buffers[i].bytes[j]);
		putchar('"');
		for (size_t j = 0; buffers[i].bytes && j < GUARD_BYTES; j++)
			overran |= buffers[i].bytes[buffers[i].size + j] != UNTOUCHED;
		free(buffers[i].bytes);
	}
	script_print("], \"overran\": %s, \"error\": %u", overran ? "true" : "false",
		     GL(glGetError)());
	return 0;
}

/* series QUERY_ID COUNT: queries 1 to COUNT, each around a draw of 24 times as many vertices. */
static long
run_series(char **words)
{
	for (long i = 1; i <= script_number(words[1]); i++) {
		char vertices[24];
		GLuint query;

		snprintf(vertices, sizeof(vertices), "%ld", 24 * i);
		GL(glCreatePerfQueryINTEL)(script_number(words[0]), &query);
		draw((char *[]){ "3000" });
		GL(glBeginPerfQueryINTEL)(query);
		draw((char *[]){ vertices });
		GL(glEndPerfQueryINTEL)(query);
	}
	return GL(glGetError)() ? -1 : 0;
}

int
main(void)
{
	static const struct script_command commands[] = {
		{ "context", use_context }, { "destroy-context", destroy_context },
		{ "draw", draw },	    { "dispatch", dispatch },
		{ "pixels", read_pixels },  { "call", call },
		{ "series", run_series },   { 0 },
	};

	script_run(commands);
	return 0;
}
