/* For `diff --run`: records two commands in turns. */
#pragma once

#include "analysis/diff/diff.h"
#include "cli/cli.h"

/* Start with the first four set, and the rest zero. */
struct runs {
	const char *commands[2];    /* for the shell */
	const char *record_options; /* NULL for light frames */
	const char *user;
	const char *kept_folder; /* or NULL for files with no name */

	size_t count; /* of whole rounds */
	uint64_t elapsed_ns;
	struct view_input *inputs[2][DIFF_MAX_RUNS];
	char *names[2][DIFF_MAX_RUNS];
};

#define RUNS_GO_ON 1

/*
 * Records rounds while @look, which follows each, returns RUNS_GO_ON. It must stop them by
 * DIFF_MAX_RUNS, with 0 or a negative errno that it has logged. Returns a status, said.
 */
int
runs_record(struct cli *cli, struct runs *runs, int (*look)(void *user, const struct runs *runs),
	    void *user);

void
runs_release(struct runs *runs);
