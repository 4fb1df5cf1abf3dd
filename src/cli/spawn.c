/* Runs the user's command as a child. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

static volatile sig_atomic_t child;

/* A terminal signals the whole group, so only what was sent to us alone is passed on. */
static void
pass_on(int number, siginfo_t *info, void *unused)
{
	if (child > 0 && info->si_code != SI_KERNEL)
		kill(child, number);
}

int
cli_spawn(char **command, pid_t *pid)
{
	const struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO };

	int error = posix_spawnp(pid, command[0], NULL, NULL, command, environ);
	if (error) {
		cli_say("cannot run %s: %s", command[0], strerror(error));
		return error == ENOENT ? 127 : 126;
	}
	child = *pid;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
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
