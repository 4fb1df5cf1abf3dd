/* For `diff --run`: records two commands in turns. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct runs {
	const char *commands[2]; /* for the shell */
	const char *record_options;
	size_t count;		 /* a side */
	const char *kept_folder; /* or NULL for a temporary one */

	char folder[PATH_MAX / 2];
	char sides[2][PATH_MAX / 2 + 16]; /* the folders that have the recordings */
};

/* Returns a status, said. */
int
runs_record(struct runs *runs);

/* Removes the recordings, unless they are to be kept. */
void
runs_clean(const struct runs *runs);
