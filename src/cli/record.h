/* The options and the status line of `record`, which `analyze` and `diff --run` share. */
#pragma once

#include "cli/cli.h"
#include "recorder/recorder.h"

struct record_request {
	struct recorder_options options; /* free its `lines` */
	const char *user;
	bool is_quiet;
};

/* Mistakes are usage errors. The first takes the words of `perfquery-cli record`, from "record". */
void
record_parse(struct cli *cli, struct record_request *request, int argc, char **argv);

void
record_set_frames(struct recorder_options *options, const char *range);

void
record_add_lines(struct recorder_options *options, const char *selection);

/* Records with a status line and a summary. Returns the status for the verb to end with. */
int
record_run(struct cli *cli, const struct record_request *request, struct recorder_outcome *outcome);
