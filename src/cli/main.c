/* Picks the verb, and runs it. */
#include <errno.h>
#include <stdio.h>

#include "analysis/output.h"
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

static void
print_verbs(FILE *out)
{
	fputs("usage: perfquery-cli VERB [OPTION...]\n\nPerformance counters of Intel GPUs.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		fprintf(out, "  %-10s %s\n", verbs[i]->name, verbs[i]->summary);
	fputs("\n`perfquery-cli VERB --help` has options and examples.\n", out);
}

static int
dispatch(struct cli *cli, int argc, char **argv)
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
			cli->verb = verbs[i];
			return cli->verb->run(cli, argc - 1, argv + 1);
		}
	}
	cli_usage_error("unknown verb \"%s\"%s", argv[1], pq_nearest_format(&nearest));
}

static void
log_to_stderr(void *user, enum pq_log_level level, const char *message)
{
	((struct cli *)user)->has_logged_error |= level == PQ_LOG_ERROR;
	/* It may quote a file, or the program. */
	fputs(level == PQ_LOG_WARNING ? "perfquery-cli: warning: " : "perfquery-cli: ", stderr);
	output_terminal_text(stderr, message);
	fputc('\n', stderr);
}

static void
point_to_help(int status, void *user)
{
	const struct cli *cli = user;

	if (status == CLI_USAGE && !cli->has_ended)
		fprintf(stderr, "See `perfquery-cli %s%s--help`.\n",
			cli->verb ? cli->verb->name : "", cli->verb ? " " : "");
}

int
main(int argc, char **argv)
{
	struct cli cli = { 0 };
	const struct pq_context_options options = { sizeof(options), log_to_stderr, &cli };

	if (pq_context_create(&options, &cli.context) || on_exit(point_to_help, &cli))
		exit(cli_fail("out of memory"));

	int status = dispatch(&cli, argc, argv);
	if (fflush(stdout) || ferror(stdout))
		status = cli_fail("cannot write the output: %s", strerror(errno));
	cli.has_ended = true;
	/* Not a return: the handler needs this frame. */
	exit(status);
}
