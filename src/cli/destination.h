/* The file that -o names. What it held is replaced only once the new text is whole. */
#pragma once

#include "analysis/output.h"
#include "cli/cli.h"
#include "recorder/user.h"

struct destination {
	struct cli *cli;
	FILE *file; /* to write to */
	const char *path;
	int earlier_fd; /* of the file itself while `file` is a temporary one, else -1 */
	bool is_created;
};

/*
 * The standard output if @path is NULL or "-". A new file is that of @user_name: see user_find().
 * Fails if it is one of @inputs. These return a status, said.
 */
int
destination_open(struct cli *cli, struct destination *destination, const char *path,
		 const char *user_name, const char *const *inputs, size_t input_count);

/* Replaces the earlier text now, for output that is read while it grows. */
int
destination_commit(struct destination *destination);

/* @ret is the 0 or negative errno of whatever wrote to it. Unless it is 0, all stays as it was. */
int
destination_close(struct destination *destination, int ret);

/* These accept NULL. */
bool
cli_output_has_suffix(const char *path, const char *suffix);

enum output_format
cli_output_guess_format(const char *path);
