/*
 * Starts commands as they would have started without us, and passes signals on to them. While a
 * launcher exists, no signal that can be caught ends this process, and a closed pipe or a file's
 * size limit only fails the write. A process has one at a time, for any number of recordings.
 */
#pragma once

#include <signal.h>

#include "recorder/helper.h"
#include "recorder/user.h"

struct launcher {
	struct pq_context *context;
	struct user user;
	int signal_fd;	 /* readable when there is something for launcher_take_signals() */
	bool must_stop;	 /* the user has asked for it, as with Ctrl-C */
	int stop_signal; /* the latest with which they did, or 0 */

	sigset_t taken, original_mask;
	sigset_t owed; /* came while there was no command to pass them to */
	struct sigaction original_child_action;
	struct helper witness;
};

/* Commands will run as @user_name: see user_find(). Returns 0 or a logged error. */
int
launcher_open(struct launcher *launcher, struct pq_context *context, const char *user_name);

/* Signals act as they did before. */
void
launcher_close(struct launcher *launcher);

/*
 * Starts @command with the @additions of "util/preload.h", and with @output_fd as its standard
 * output. Returns its pid or, logged, a negative errno.
 */
pid_t
launcher_start(struct launcher *launcher, char **command, const char *additions, int output_fd);

/*
 * Passes what has come to the command @pid, which is 0 if none runs. @own_signal, which may be 0,
 * is meant for us: returns whether it came.
 */
bool
launcher_take_signals(struct launcher *launcher, pid_t pid, int own_signal);
