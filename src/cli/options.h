/* Options that several verbs take, and those that a verb's parts add to it. */
#pragma once

#include <perfquery/plan.h>

#include "analysis/view.h"

#define CLI_MAX_OPTIONS 64
#define CLI_HELP_BYTES 8192

/* What cli_next_option() gives for an added option: this, plus its position among all. */
#define CLI_FIRST_EXTRA_OPTION 1024

void
cli_add_help(char help[CLI_HELP_BYTES], const char *text);

/* Appends @extras, which may be NULL, to both. Returns how many options there are now. */
size_t
cli_add_options(struct option options[CLI_MAX_OPTIONS], char help[CLI_HELP_BYTES],
		const struct extra_option *extras);

/* "A-B", "A-", "-B" or "A", or a usage error. Times are seconds, or end in s, ms, us or ns. */
struct view_range
cli_parse_frames(const char *option, const char *text);
struct view_range
cli_parse_times(const char *option, const char *text);

/* A time above 0, in the same form, or a usage error. */
uint64_t
cli_parse_duration(const char *option, const char *text);

/* For -e, which may be repeated: all the names so far, until the next call. Or a usage error. */
const char *
cli_parse_counters(const char *text);
