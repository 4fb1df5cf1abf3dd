/* Recordings as the verbs read them: from a path or a pipe, plain, gzip or zstd. */
#pragma once

#include "analysis/view.h"
#include "cli/options.h"

/*
 * @path may be "-". Unless @reads_once, a pipe is copied to a temporary file. Progress on
 * long files goes to a terminal. NULL, said, on failure.
 */
struct view_input *
cli_input_open(const char *path, bool reads_once);

/* Takes back @reads_once. No more than the recording's header may have been read. */
void
cli_input_keep(struct view_input *input);

void
cli_input_close(struct view_input *input);

/* For -o: the standard output if @path is NULL or "-". NULL, said, if it is one of @inputs. */
FILE *
cli_output_open(const char *path, const char *const *inputs, size_t input_count);

/* @ret is the 0 or negative errno of whatever wrote to it. Returns a status, said. */
int
cli_output_close(FILE *file, const char *path, int ret);

/* These accept NULL. */
bool
cli_output_has_suffix(const char *path, const char *suffix);
enum output_format
cli_output_guess_format(const char *path);
