#pragma once

#include "analysis/output.h"
#include "cli/monitor.h"

struct top {
	struct pq_monitor monitor;
	struct cli_monitor_choices choices;
	uint64_t interval_limit; /* 0 for none */
	int signal_fd;
	bool must_stop;
};

/* From now on SIGINT, SIGTERM and SIGHUP do not end us: they make top_is_over() true. */
void
top_catch_stop(struct top *top);

/* Until there is work, a key or a signal. @keyboard_fd may be -1. */
void
top_wait(struct top *top, int keyboard_fd);

/* Whether the last interval has been shown, or a signal asks for the end. */
bool
top_is_over(const struct top *top);

/* A counter of the GPU's wanted set over the last interval, or null with the reason. */
struct cell
top_get_counter(const struct pq_monitor_gpu *gpu, const char *name);

uint32_t
top_get_flags(const struct top *top, const struct pq_monitor_gpu *gpu);

/* The two front ends. They return 0, or a negative errno with the monitor's message set. */
int
top_show_screen(struct top *top);
int
top_print_lines(struct top *top, enum output_format format);
