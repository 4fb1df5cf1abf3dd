/* Ctrl-C, for the verbs that watch and run no command. */
#include <signal.h>

#include "cli/cli.h"

static volatile sig_atomic_t stop_signal;

static void
note_stop(int number)
{
	stop_signal = number;
}

void
cli_catch_stop(void)
{
	const struct sigaction action = { .sa_handler = note_stop };
	struct sigaction hangup;

	/* A script's background job starts with SIGINT ignored, and is still stopped with it. */
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup the user has asked for the opposite. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

bool
cli_must_stop(void)
{
	return stop_signal != 0;
}
