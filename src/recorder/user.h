/* The user as whom a command runs, and whose the files are that we make. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "perfquery/context-private.h"

struct user {
	bool is_other; /* than the one that we run as; only then does the rest hold */
	uid_t uid;
	gid_t gid;
	char name[LOGIN_NAME_MAX], home[PATH_MAX], shell[PATH_MAX];
};

/* The one with this name or number, or for NULL the one who called sudo, doas or pkexec. Logs. */
int
user_find(struct pq_context *context, const char *name, struct user *user);

/* Whoever called sudo, doas or pkexec; else the user that we run as. */
uid_t
user_get_caller(void);

/* Takes on the user's ids, groups and home, for good. False, with errno set, on failure. */
bool
user_become(const struct user *user);

/* Creates a file that must not exist, as the user's. Returns its descriptor, or -1 and errno. */
int
user_create_file(const struct user *user, const char *path, mode_t mode);
