#include "recorder/helper.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/util.h"

bool
helper_start(struct helper *helper, const char *name, void (*run)(int socket, void *user),
	     void *user)
{
	int ends[2];
	sigset_t all;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;

	pid_t pid = fork();
	if (!pid) {
		sigfillset(&all);
		sigprocmask(SIG_SETMASK, &all, NULL);
		prctl(PR_SET_NAME, name);
		memset(program_invocation_name, 0, strlen(program_invocation_name));
		close(ends[0]);
		run(ends[1], user);
		_exit(0);
	}
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*helper = (struct helper){ pid, ends[0] };
	return pid > 0;
}

void
helper_stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	/* A later helper has a copy of the descriptor. */
	shutdown(helper->socket, SHUT_RDWR);
	close(helper->socket);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	helper->pid = 0;
}
