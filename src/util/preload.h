/* Edits search lists in the environment, for a command about to be run. */
#pragma once

#include <stdio.h>

enum preload_place {
	PRELOAD_FIRST = '<',
	PRELOAD_LAST = '>',
	PRELOAD_IF_UNSET = '?', /* the variable is no list */
};

/* Adds to one of our own lists, separated by colons, unless the entry is in it. Returns 0 or -1. */
int
pq_environment_add(const char *variable, const char *entry, enum preload_place place);

/* Appends such an addition to the text that pq_environment_extend() takes. */
void
pq_environment_note(FILE *additions, const char *variable, const char *entry,
		    enum preload_place place);

/* The same for a library in LD_PRELOAD. Its path may hold spaces, which that variable cannot. */
void
pq_environment_note_preload(FILE *additions, const char *library, enum preload_place place);

/* As getenv(), in @environment, which may be NULL. */
const char *
pq_environment_find(char *const *environment, const char *variable);

/*
 * Returns what @run does with a copy of @environment that has the @additions. It takes no lock and
 * no heap, so it may be called between vfork() and exec.
 */
int
pq_environment_extend(char *const *environment, const char *additions,
		      int (*run)(char *const *environment, void *user), void *user);

/* Becomes @command, with our environment and the @additions. If it returns, errno says why. */
void
pq_environment_execute(char **command, const char *additions);
