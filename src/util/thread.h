#pragma once

#include <pthread.h>
#include <signal.h>

/*
 * Starts a thread that takes no signal, since the program's must keep going to its own threads.
 * Returns 0 or a negative errno.
 */
static inline int
thread_start_in_background(pthread_t *thread, void *(*run)(void *user), void *user)
{
	sigset_t all, saved;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);

	int error = pthread_create(thread, NULL, run, user);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (!error)
		pthread_setname_np(*thread, "perfquery");
	return -error;
}
