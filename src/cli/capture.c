/* `capture`: tells a paused recorder to record. */
#include <errno.h>

#include "analysis/output.h"
#include "cli/cli.h"
#include "recorder/remote.h"

static bool
is_meant(const struct remote_recorder *recorder, pid_t pid)
{
	return !pid || recorder->pid == pid || recorder->status.command_pid == pid;
}

static int
fail_none(const struct remote_client *client, pid_t pid)
{
	array_for_each(recorder, &client->recorders) {
		if (is_meant(recorder, pid) && !recorder->has_answered)
			return cli_fail("the recorder with pid %d does not answer; is it stopped?",
					recorder->pid);
	}
	array_for_each(recorder, &client->recorders) {
		if (is_meant(recorder, pid))
			return cli_fail("the paused recorder with pid %d is another user's",
					recorder->pid);
	}
	if (pid)
		return cli_fail("%d is neither a paused recorder of yours nor its program", pid);
	return cli_fail("no paused recorder is running; start one with "
			"`perfquery-cli analyze --paused -- COMMAND`");
}

static int
fail_several(const struct remote_client *client)
{
	cli_say("several paused recorders are running; name one:");
	array_for_each(recorder, &client->recorders) {
		if (!recorder->status.is_allowed)
			continue;
		fprintf(stderr, "  perfquery-cli capture %-8d # ", recorder->pid);
		output_terminal_text(stderr, recorder->status.program);
		fputc('\n', stderr);
	}
	return CLI_FAILED;
}

static void
say_started(const struct remote_status *status)
{
	fprintf(stderr, "perfquery-cli: recording %g s of ",
		(double)status->duration_ns / NS_PER_S);
	output_terminal_text(stderr, status->program);
	if (status->delay_ns)
		fprintf(stderr, ", from %g s on,", (double)status->delay_ns / NS_PER_S);
	fputs(" for ", stderr);
	output_terminal_text(stderr, status->output);
	fputc('\n', stderr);
}

static int
capture(struct remote_client *client, pid_t pid)
{
	struct remote_recorder *chosen = NULL;

	array_for_each(recorder, &client->recorders) {
		if (!recorder->status.is_allowed || !is_meant(recorder, pid))
			continue;
		if (chosen)
			return fail_several(client);
		chosen = recorder;
	}
	if (!chosen)
		return fail_none(client, pid);

	int ret = remote_client_capture(client, chosen);
	if (ret)
		return cli_fail("cannot reach the recorder with pid %d: %s", chosen->pid,
				strerror(-ret));
	say_started(&chosen->status);
	return CLI_DONE;
}

static int
run(struct cli *cli, int argc, char **argv)
{
	struct remote_client client = { 0 };

	while (cli_next_option(cli, argc, argv, "", (const struct option[]){ { 0 } }) != -1)
		continue;
	if (argc - optind > 1)
		cli_usage_error("capture takes at most one PID");

	pid_t pid = optind < argc ? (pid_t)cli_parse_number("PID", argv[optind], 1, INT_MAX) : 0;
	int ret = remote_client_open(&client);
	int status = ret ? cli_fail("cannot look for paused recorders: %s", strerror(-ret))
			 : capture(&client, pid);
	remote_client_close(&client);
	return status;
}

const struct cli_verb cli_verb_capture = {
	.name = "capture",
	.summary = "tell a paused recorder to record its seconds now",
	.help = "usage: perfquery-cli capture [PID]\n"
		"\n"
		"Tells `record --paused` or `analyze --paused` to record for its --duration, and "
		"returns\n"
		"at once. Bind it to a key in your desktop's settings. PID, the recorder's or its\n"
		"program's, is needed only if you run several.\n"
		"\n"
		"Examples:\n"
		"  perfquery-cli capture\n"
		"  perfquery-cli capture 4242\n",
	.run = run,
};
