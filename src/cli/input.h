/* Recordings as the verbs read them: from a path or a pipe, plain, gzip or zstd. */
#pragma once

#include "analysis/view.h"

/*
 * @path may be "-". Unless @reads_once, a pipe is first copied to a temporary file. Progress on
 * long files goes to a terminal. NULL, said, on failure.
 */
struct view_input *
cli_input_open(const char *path, bool reads_once);

void
cli_input_close(struct view_input *input);

/* "A-B", "A-", "-B" or "A", or a usage error. Times are seconds, or end in s, ms, us or ns. */
struct view_range
cli_parse_frames(const char *option, const char *text);
struct view_range
cli_parse_times(const char *option, const char *text);
