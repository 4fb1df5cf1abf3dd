/* Small processes that stand by while a command runs, and end when we do, however that is. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct helper {
	pid_t pid; /* 0 unless it has been started */
	int socket;
};

/*
 * Forks a process that takes no signal and calls @run with its end of a socket. It does not look
 * like us, so `pkill` passes it by. False, with errno set, on failure.
 */
bool
helper_start(struct helper *helper, const char *name, void (*run)(int socket, void *user),
	     void *user);

/* Closes our end, and waits for the process to end. */
void
helper_stop(struct helper *helper);
