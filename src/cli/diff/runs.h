/* For `diff --run`: records two commands in turns. */
#pragma once

#include "analysis/view.h"
#include "cli/cli.h"

struct runs {
	const char *commands[2]; /* for the shell */
	const char *record_options, *user;
	size_t count;		 /* a side */
	const char *kept_folder; /* or NULL for files with no name */
};

/*
 * Fills in the recordings of the first side and then those of the second, each with its name, for
 * the caller to close and free. Returns a status, said.
 */
int
runs_record(struct cli *cli, const struct runs *runs, struct view_input **inputs, char **names);
