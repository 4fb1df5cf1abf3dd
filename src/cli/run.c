/* perfquery-cli run */
#include "cli/cli.h"
#include "cli/record.h"
#include "perfquery/oa/claim.h"

static int
run(struct cli *cli, int argc, char **argv)
{
	static const struct option options[] = { { "mesa", required_argument, NULL, 'm' },
						 { "xml", required_argument, NULL, 'x' },
						 { "user", required_argument, NULL, 'u' },
						 { 0 } };
	struct record_request request = { { .only_serves = true }, .is_quiet = true };
	struct recorder_outcome outcome;

	for (int option; (option = cli_next_option(cli, argc, argv, "+", options)) != -1;) {
		if (option == 'x')
			cli_load_xml(cli, optarg);
		else if (option == 'u')
			request.user = optarg;
		else if (cli_use_mesa(optarg))
			return CLI_FAILED;
	}
	request.options.command = cli_take_command(cli, argc, argv);
	pq_oa_claim_all(cli->context);
	return record_run(cli, &request, &outcome);
}

const struct cli_verb cli_verb_run = {
	"run",
	"run a program with both GL counter extensions from perfquery",
	"usage: perfquery-cli run [OPTION...] -- COMMAND...\n\n"
	"Runs COMMAND with GL_INTEL_performance_query and GL_AMD_performance_monitor served by\n"
	"perfquery: OA counters on i965, crocus and iris, and the Portable set on any other "
	"driver.\n"
	"If a query fails, the cause is printed when COMMAND ends.\n\n"
	"  --xml FILE     add the sets of a metric file\n"
	"  --mesa PREFIX  use the Mesa installed there\n"
	"  --user NAME    as root: run COMMAND as NAME, not as whoever called sudo\n\n"
	"examples:\n"
	"  perfquery-cli run -- ./game\n"
	"  perfquery-cli run -- eglretrace --headless --list-metrics game.trace\n",
	run,
};
