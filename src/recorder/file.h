/* A recording's file, which never replaces an earlier one, and which only its owner may read. */
#pragma once

#include "recorder/user.h"

struct record_file {
	const char *path;
	int fd;
	bool is_created;
	char kept_path[PATH_MAX]; /* where the earlier file went, or "" */
};

/* @path is lent. Both return 0 or a logged error. */
int
record_file_open(struct record_file *file, struct pq_context *context, const struct user *owner,
		 const char *path);

/* With @is_wanted false, removes the file and brings back the earlier one. */
int
record_file_close(struct record_file *file, struct pq_context *context, bool is_wanted);
