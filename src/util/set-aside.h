/* A new recording never replaces an earlier one. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* Pipes, devices and empty files have nothing to lose, and are written as they are. */
static inline bool
file_is_written_in_place(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && (!S_ISREG(status->st_mode) || !status->st_size);
}

/*
 * Renames what is at @path, if anything, to the first free one of PATH.old, PATH.old.2, and so on.
 * @kept_path gets that name, or "". False on failure, with errno.
 */
static inline bool
file_set_aside(const char *path, char kept_path[PATH_MAX])
{
	struct stat status;

	*kept_path = '\0';
	if (lstat(path, &status))
		return true;
	snprintf(kept_path, PATH_MAX, "%s.old", path);
	for (unsigned int number = 2; lstat(kept_path, &status) == 0; number++)
		snprintf(kept_path, PATH_MAX, "%s.old.%u", path, number);
	return rename(path, kept_path) == 0;
}
