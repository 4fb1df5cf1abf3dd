/* The options and the status line of `record`, which `analyze` and `diff --run` share. */
#pragma once

#include "cli/cli.h"
#include "recorder/recorder.h"

struct record_request {
	struct recorder_options options; /* free its `lines` */
	const char *user;
	bool is_quiet;
	/*
	 * May be NULL. Called when the recording can be read: after a range, while the command runs
	 * on, and at the end. With @is_summary_due false, the user has seen or will see a summary.
	 */
	void (*on_written)(void *data, bool is_summary_due);
	void *data;
};

/* For the tables of options: which parts of the run to keep. */
enum {
	RECORD_DELAY = 512,
	RECORD_DURATION,
	RECORD_PAUSED,
	RECORD_SLOWER,
};

/* clang-format off */
#define RECORD_RANGE_OPTIONS \
	{ "delay", required_argument, NULL, RECORD_DELAY }, \
	{ "duration", required_argument, NULL, RECORD_DURATION }, \
	{ "paused", no_argument, NULL, RECORD_PAUSED }, \
	{ "when-slower-than", required_argument, NULL, RECORD_SLOWER }
/* clang-format on */

#define RECORD_RANGE_HELP                                                                          \
	"  --delay TIME       begin after this long, such as 30s\n"                                \
	"  --duration TIME    record for this long; the command runs on\n"                         \
	"  --when-slower-than TIME\n"                                                              \
	"                     keep only the 2 s before and after each frame that takes longer\n"   \
	"  --paused           record for --duration, or 5 s, at each `perfquery-cli capture`\n"

void
record_set_range_option(struct recorder_options *options, int letter);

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
