/* Runs the user's command as a child, and handles the signals that concern both of us. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

static volatile sig_atomic_t child, stop_signal;

/* Whether each signal was ignored until we caught it. */
static bool was_ignored[NSIG];

static void
set_action(int number, const struct sigaction *action)
{
	struct sigaction before;

	if (sigaction(number, action, &before) == 0 && before.sa_handler == SIG_IGN)
		was_ignored[number] = true;
}

void
cli_catch_signal(int number, void (*handler)(int number))
{
	set_action(number, &(struct sigaction){ .sa_handler = handler });
}

static void
do_nothing(int number)
{
}

void
cli_catch_failed_writes(void)
{
	cli_catch_signal(SIGPIPE, do_nothing);
	cli_catch_signal(SIGXFSZ, do_nothing);
}

/* A terminal signals the whole group, so only what was sent to us alone is passed on. */
static void
note_stop(int number, siginfo_t *info, void *unused)
{
	int saved = errno;

	stop_signal = number;
	if (child > 0 && info->si_code != SI_KERNEL)
		kill(child, number);
	errno = saved;
}

void
cli_catch_stop(void)
{
	const struct sigaction action = { .sa_sigaction = note_stop, .sa_flags = SA_SIGINFO };
	struct sigaction hangup;

	/* A script's background job starts with SIGINT ignored, and is still stopped with it. */
	set_action(SIGINT, &action);
	set_action(SIGTERM, &action);
	/* Under nohup the user has asked for the opposite. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		set_action(SIGHUP, &action);
}

bool
cli_must_stop(void)
{
	return stop_signal != 0;
}

/* A child gets the default for a signal that is caught, and posix_spawn() cannot ignore one. */
static int
spawn_as_we_were(char **command, pid_t *pid)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction ours[NSIG];

	for (int number = 1; number < NSIG; number++) {
		if (was_ignored[number])
			sigaction(number, &ignore, &ours[number]);
	}

	int error = posix_spawnp(pid, command[0], NULL, NULL, command, environ);
	for (int number = 1; number < NSIG; number++) {
		if (was_ignored[number])
			sigaction(number, &ours[number], NULL);
	}
	return error;
}

int
cli_spawn(char **command, pid_t *pid)
{
	cli_catch_stop();
	cli_catch_failed_writes();

	int error = spawn_as_we_were(command, pid);
	if (error) {
		cli_say("cannot run %s: %s", command[0], strerror(error));
		return error == ENOENT ? 127 : 126;
	}
	child = *pid;
	/* It came before there was anyone to pass it to. */
	if (stop_signal)
		kill(child, stop_signal);
	return CLI_DONE;
}

int
cli_wait(pid_t pid, bool may_block)
{
	int status;

	pid_t ended = TEMP_FAILURE_RETRY(waitpid(pid, &status, may_block ? 0 : WNOHANG));
	if (!ended)
		return -1;
	child = 0;
	if (ended < 0)
		return cli_fail("lost track of the command: %s", strerror(errno));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
