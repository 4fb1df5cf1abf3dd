/* Reads a verb's options, and says what is wrong. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "cli/cli.h"
#include "util/nearest.h"

static void
say(const char *format, va_list args)
{
	fputs("perfquery-cli: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

void
cli_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void
cli_usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	exit(CLI_USAGE);
}

int
cli_next_option(struct cli *cli, int argc, char **argv, const char *letters,
		const struct option *options)
{
	char with_colon[64];
	bool stops = letters[0] == '+';

	snprintf(with_colon, sizeof(with_colon), "%s:%s", stops ? "+" : "", letters + stops);
	opterr = 0;

	int letter = getopt_long(argc, argv, with_colon, options, NULL);
	if (letter == ':')
		cli_usage_error("%s needs a value", argv[optind - 1]);
	if (letter != '?')
		return letter;

	const char *given = argv[optind - 1];
	if (optopt == 'h' || strcmp(given, "--help") == 0) {
		fputs(cli->verb->help, stdout);
		exit(CLI_DONE);
	}
	if (strncmp(given, "--", 2) != 0)
		cli_usage_error("unknown option -%c", optopt);

	struct nearest nearest = { .wanted = given + 2 };
	for (const struct option *option = options; option->name; option++)
		pq_nearest_offer(&nearest, option->name);
	cli_usage_error("unknown option %s%s", given, pq_nearest_format(&nearest));
}

size_t
cli_parse_choice(const char *option, const char *text, const char *const *choices)
{
	char all[256] = "";

	for (size_t i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0)
			return i;
		snprintf(all + strlen(all), sizeof(all) - strlen(all), "%s%s", i ? ", " : "",
			 choices[i]);
	}
	cli_usage_error("%s takes one of %s, not \"%s\"", option, all, text);
}

uint64_t
cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
	errno = 0;

	uint64_t value = strtoull(text, NULL, 10);
	if (!*text || text[strspn(text, "0123456789")] || errno || value < least || value > most)
		cli_usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64
				", not \"%s\"",
				option, least, most, text);
	return value;
}

char **
cli_take_command(struct cli *cli, int argc, char **argv)
{
	if (optind >= argc)
		cli_usage_error("%s needs a command to run, after --", cli->verb->name);
	return argv + optind;
}
