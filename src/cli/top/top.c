/* What the two front ends of `top` share. */
#include "cli/top/top.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

void
top_catch_stop(struct top *top)
{
	struct sigaction hangup;
	sigset_t signals;

	/* Blocked, they come even if ignored, as SIGINT is in a script's background job. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* Under nohup the user has asked for the opposite. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	top->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (top->signal_fd >= 0)
		sigprocmask(SIG_BLOCK, &signals, NULL);
}

void
top_wait(struct top *top, int keyboard_fd)
{
	struct pollfd polled[] = { { top->signal_fd, POLLIN }, { keyboard_fd, POLLIN } };

	poll(polled, ARRAY_SIZE(polled), pq_monitor_get_timeout_ms(&top->monitor));
	/* The second means that the terminal is gone. */
	top->must_stop |= polled[0].revents || (polled[1].revents & ~POLLIN);
	pq_monitor_drain(&top->monitor);
}

bool
top_is_over(const struct top *top)
{
	return top->must_stop ||
	       (top->interval_limit && top->monitor.sample_count > top->interval_limit);
}

struct cell
top_get_counter(const struct pq_monitor_gpu *gpu, const char *name)
{
	size_t index;
	const char *reason = pq_monitor_get_counter(gpu, name, &index);

	return reason ? cell_null(reason) : cell_of_counter(gpu->counters.result, index);
}

uint32_t
top_get_flags(const struct top *top, const struct pq_monitor_gpu *gpu)
{
	uint32_t flags = gpu->counters.is_measured ? pq_result_get_flags(gpu->counters.result) : 0;

	if (gpu->engine_count && !gpu->is_asleep &&
	    (gpu->is_incomplete || top->monitor.hidden_processes))
		flags |= PQ_RESULT_INCOMPLETE;
	return flags | (gpu->is_simulated ? PQ_RESULT_SIMULATED : 0);
}
