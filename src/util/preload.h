/* Edits search lists in the environment, for a command about to be run. Returns 0 or -1. */
#pragma once

enum preload_place {
	PRELOAD_FIRST,
	PRELOAD_LAST,
};

/* Adds to a list separated by colons, unless the entry is in it already. */
int
pq_environment_add(const char *variable, const char *entry, enum preload_place place);

/* Adds a library to LD_PRELOAD. Its path may hold spaces, which that variable cannot. */
int
pq_preload_add(const char *library, enum preload_place place);
