/* Options that several verbs take. */
#pragma once

#include <perfquery/plan.h>

#include "analysis/view.h"
#include "cli/cli.h"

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
cli_parse_counters(struct cli *cli, const char *text);
