#include "recorder/launcher.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "capture/protocol.h"
#include "util/message.h"
#include "util/preload.h"

/* A service manager signals the processes of a job one by one. */
#define WITNESS_WAIT_NS (20 * NS_PER_MS)
#define WITNESS_PATIENCE_MS 5000

static bool
take_pending(int number, long timeout_ns)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	return sigtimedwait(&one, NULL, &(struct timespec){ 0, timeout_ns }) == number;
}

/* A signal does not say whether it was sent to the whole group. This member of the group does. */
static void
witness_signals(int socket, void *unused)
{
	int number;

	dup2(socket, 0);
	closefrom(1);
	while (read(0, &number, sizeof(number)) == sizeof(number)) {
		bool has_come = take_pending(number, WITNESS_WAIT_NS);

		pq_message_send(0, &has_come, sizeof(has_come), -1);
	}
}

static bool
asks_to_stop(int number)
{
	return number != SIGUSR1 && number != SIGUSR2;
}

static bool
was_sent_to_group(const struct launcher *launcher, int number)
{
	bool has_come = false;
	int unused;

	if (!pq_message_send(launcher->witness.socket, &number, sizeof(number), -1))
		pq_message_receive(launcher->witness.socket, &has_come, sizeof(has_come), &unused,
				   WITNESS_PATIENCE_MS);
	/* `timeout` signals us, and then the group. */
	if (has_come && asks_to_stop(number))
		take_pending(number, WITNESS_WAIT_NS / 4);
	return has_come;
}

int
launcher_open(struct launcher *launcher, struct pq_context *context, const char *user_name)
{
	static const int numbers[] = { SIGINT,	SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2,
				       SIGALRM, SIGCHLD, SIGPIPE, SIGXFSZ };
	struct sigaction hangup;

	*launcher = (struct launcher){ context };

	int ret = user_find(context, user_name, &launcher->user);
	if (ret)
		return ret;

	/* Blocked, they come even if ignored, as SIGINT is in a script's background job. */
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&launcher->taken, numbers[i]);
	/* Under nohup the user has asked for the opposite. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&launcher->taken, SIGHUP);
	sigprocmask(SIG_BLOCK, &launcher->taken, &launcher->original_mask);
	/* If it were ignored, children would leave no status. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &launcher->original_child_action);
	launcher->signal_fd = signalfd(-1, &launcher->taken, SFD_NONBLOCK | SFD_CLOEXEC);
	if (launcher->signal_fd >= 0 &&
	    helper_start(&launcher->witness, "pq-signals", witness_signals, NULL))
		return 0;
	ret = -errno;
	launcher_close(launcher);
	return pq_fail(context, ret, "cannot prepare to run a command: %s", strerror(-ret));
}

static void
restore_signals(const struct launcher *launcher)
{
	sigaction(SIGCHLD, &launcher->original_child_action, NULL);
	sigprocmask(SIG_SETMASK, &launcher->original_mask, NULL);
}

void
launcher_close(struct launcher *launcher)
{
	helper_stop(&launcher->witness);
	if (launcher->signal_fd >= 0)
		close(launcher->signal_fd);
	while (sigtimedwait(&launcher->taken, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	restore_signals(launcher);
}

bool
launcher_take_signals(struct launcher *launcher, pid_t pid, int own_signal)
{
	struct signalfd_siginfo info;
	bool has_own = false;

	while (read(launcher->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		if (number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ)
			continue;

		bool has_it =
			was_sent_to_group(launcher, number) && pid && getpgid(pid) == getpgrp();
		launcher->must_stop |= asks_to_stop(number);
		launcher->stop_signal = asks_to_stop(number) ? number : launcher->stop_signal;
		if (number == own_signal)
			has_own = true;
		else if (!pid)
			sigaddset(&launcher->owed, number);
		else if (!has_it)
			kill(pid, number);
	}
	return has_own;
}

/*
 * If our file has a capability, the loader has taken LD_LIBRARY_PATH, TMPDIR and the like from our
 * environment. Their text is still on the stack, from the last argument to the file's name.
 */
static void
restore_environment(void)
{
	char *end = (char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
	extern void *__libc_stack_end;
	const long *start = __libc_stack_end; /* argc, then argv */
	char *const *words = (char *const *)(start + 1);
	char *entry = NULL;

	/* getopt() may have changed their order. */
	for (; getauxval(AT_SECURE) && *words; words++)
		entry = MAX(entry, *words + strlen(*words) + 1);
	for (; entry && entry < end; entry += strlen(entry) + 1) {
		char *name = strndup(entry, strcspn(entry, "="));

		if (name && entry[strlen(name)] && !getenv(name))
			putenv(entry);
		else if (name && strcmp(name, "LD_LIBRARY_PATH") == 0)
			pq_environment_add(name, entry + strlen(name) + 1, PRELOAD_LAST);
		free(name);
	}
}

static _Noreturn void
run_child(const struct launcher *launcher, char **command, const char *additions, int output_fd,
	  int error_fd)
{
	restore_environment();
	if (strstr(additions, CAPTURE_VARIABLE))
		unsetenv(CAPTURE_VARIABLE);
	if (user_become(&launcher->user) &&
	    (output_fd == STDOUT_FILENO || dup2(output_fd, STDOUT_FILENO) >= 0)) {
		restore_signals(launcher);
		pq_environment_execute(command, additions);
	}

	int error = errno;
	_exit(write(error_fd, &error, sizeof(error)) < 0 ? 126 : 127);
}

pid_t
launcher_start(struct launcher *launcher, char **command, const char *additions, int output_fd)
{
	int errors[2], error = 0;
	pid_t pid = -1;

	launcher_take_signals(launcher, 0, 0);
	if (pipe2(errors, O_CLOEXEC)) {
		error = errno;
	} else {
		pid = fork();
		if (!pid)
			run_child(launcher, command, additions, output_fd, errors[1]);
		error = pid < 0 ? errno : 0;
		close(errors[1]);
		TEMP_FAILURE_RETRY(read(errors[0], &error, sizeof(error)));
		close(errors[0]);
	}
	if (error)
		return pq_fail(launcher->context, -error, "cannot run %s%s%s: %s", command[0],
			       launcher->user.is_other ? " as " : "", launcher->user.name,
			       strerror(error));
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&launcher->owed, number) == 1)
			kill(pid, number);
	}
	sigemptyset(&launcher->owed);
	return pid;
}
