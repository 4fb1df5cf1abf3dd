/* What the verbs of perfquery-cli share. Each verb is a file that defines one struct cli_verb. */
#pragma once

#include <getopt.h>
#include <perfquery/perfquery.h>
#include <sys/types.h>

#include "util/util.h"

enum cli_status {
	CLI_DONE = 0,
	CLI_FAILED = 1,
	CLI_USAGE = 2,
	CLI_OVER_LIMIT = 3, /* these two are of a gate or a budget */
	CLI_UNDECIDED = 4,
};

/* One invocation. */
struct cli {
	const struct cli_verb *verb;
	struct pq_context *context; /* logs to stderr */
	bool has_logged_error;
	bool has_ended; /* by the verb's return, not by a usage error */
	char *counters; /* of every -e so far */
};

struct cli_verb {
	const char *name;
	const char *summary; /* one line, for the list of verbs */
	const char *help;    /* usage, options and examples */
	int (*run)(struct cli *cli, int argc,
		   char **argv); /* argv[0] is the verb; returns the exit status */
};

/* Prints "perfquery-cli: ..." on stderr. */
PRINTF_LIKE(1) void cli_say(const char *format, ...);

#define cli_fail(...) (cli_say(__VA_ARGS__), CLI_FAILED)

/* Says what is wrong, and exits with CLI_USAGE. A pointer to --help follows. */
PRINTF_LIKE(1) _Noreturn void cli_usage_error(const char *format, ...);

/*
 * getopt_long() that handles --help and mistakes itself, and returns -1 at the end. Start
 * @letters with '+' if the verb takes a command, whose options are then left alone.
 */
int
cli_next_option(struct cli *cli, int argc, char **argv, const char *letters,
		const struct option *options);

/* The position of @text among the NULL-terminated @choices, or a usage error. */
size_t
cli_parse_choice(const char *option, const char *text, const char *const *choices);

/* A whole number within the limits, or a usage error. */
uint64_t
cli_parse_number(const char *option, const char *text, uint64_t least, uint64_t most);

/* The command after the options, or a usage error. */
char **
cli_take_command(struct cli *cli, int argc, char **argv);

/* The status for what a view returned. A row sink has no log, so its lack of memory is said here.
 */
int
cli_status_of(struct cli *cli, int ret);

/* For --xml: loads the file here, and names it to the layer of any command run. Exits on error. */
void
cli_load_xml(struct cli *cli, const char *path);

/* Takes what ON_DEMAND_LOAD() gives, and says it. */
bool
cli_has_library(const char *problem);

/* For --mesa: commands will use the Mesa installed under @prefix. Returns a status. */
int
cli_use_mesa(const char *prefix);
