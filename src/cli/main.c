/* Picks the verb, and reads options for it. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "cli/cli.h"
#include "util/nearest.h"

/* The build makes this from the list in meson.build. */
#define VERB(name) extern const struct cli_verb cli_verb_##name;
#include "verbs.h"
#undef VERB

static const struct cli_verb *const verbs[] = {
#define VERB(name) &cli_verb_##name,
#include "verbs.h" /* NOLINT(readability-duplicate-include) */
};

static const struct cli_verb *verb;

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
	fprintf(stderr, "See `perfquery-cli %s%s--help`.\n", verb ? verb->name : "",
		verb ? " " : "");
	exit(CLI_USAGE);
}

int
cli_next_option(int argc, char **argv, const char *letters, const struct option *options)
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
		fputs(verb->help, stdout);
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
cli_take_command(int argc, char **argv)
{
	if (optind >= argc)
		cli_usage_error("%s needs a command to run, after --", verb->name);
	return argv + optind;
}

static void
print_verbs(FILE *out)
{
	fputs("usage: perfquery-cli VERB [OPTION...]\n\nPerformance counters of Intel GPUs.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		fprintf(out, "  %-9s %s\n", verbs[i]->name, verbs[i]->summary);
	fputs("\n`perfquery-cli VERB --help` has options and examples.\n", out);
}

static int
run(int argc, char **argv)
{
	if (argc < 2) {
		print_verbs(stderr);
		return CLI_USAGE;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
	    strcmp(argv[1], "help") == 0) {
		print_verbs(stdout);
		return CLI_DONE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("perfquery " PERFQUERY_VERSION);
		return CLI_DONE;
	}

	struct nearest nearest = { .wanted = argv[1] };
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		pq_nearest_offer(&nearest, verbs[i]->name);
		if (strcmp(argv[1], verbs[i]->name) == 0) {
			verb = verbs[i];
			return verb->run(argc - 1, argv + 1);
		}
	}
	cli_usage_error("unknown verb \"%s\"%s", argv[1], pq_nearest_format(&nearest));
}

int
main(int argc, char **argv)
{
	int status = run(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		return cli_fail("cannot write the output: %s", strerror(errno));
	return status;
}
