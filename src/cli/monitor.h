/* What `top` and `serve` share: the options that set up the library's monitor. */
#pragma once

#include "cli/cli.h"
#include "perfquery/usage/monitor.h"

#define CLI_MONITOR_LETTERS "s:e:I:"

/* clang-format off */
#define CLI_MONITOR_OPTIONS \
	{ "set", required_argument, NULL, 's' }, \
	{ "counters", required_argument, NULL, 'e' }, \
	{ "interval", required_argument, NULL, 'I' }, \
	{ "device", required_argument, NULL, 'd' }, \
	{ "xml", required_argument, NULL, 'x' }, \
	{ "proc", required_argument, NULL, 'p' }
/* clang-format on */

/* As given, or NULL. */
struct cli_monitor_choices {
	const char *device, *set, *counters;
};

/* Takes one of those options. Returns 0, or a negative errno with the monitor's message set. */
int
cli_monitor_set_option(struct cli *cli, struct pq_monitor *monitor,
		       struct cli_monitor_choices *choices, int letter, const char *value);
