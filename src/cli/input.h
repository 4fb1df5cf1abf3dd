/* Recordings as the verbs read them: from a path or a pipe, plain, gzip or zstd. */
#pragma once

#include "analysis/view.h"
#include "cli/cli.h"

/*
 * @path may be "-". Unless @reads_once, a pipe is copied to a temporary file. Progress on
 * long files goes to a terminal. NULL, said, on failure.
 */
struct view_input *
cli_input_open(struct cli *cli, const char *path, bool reads_once);

/* Takes back @reads_once. No more than the recording's header may have been read. */
void
cli_input_keep(struct view_input *input);

void
cli_input_close(struct view_input *input);
