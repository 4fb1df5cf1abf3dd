/*
 * Finds the names that # and ## use and make, which no reading of the source can tell. clang has no
 * option for that. So in a run of its own, each such macro first makes a paste that is invalid,
 * and the error message quotes the names.
 */
#pragma once

#include "opencl/macros.h"

/* Defines the macros that traced text calls. */
#define PASTING_OPTIONS                                                                            \
	"-Eonly -ferror-limit 0 -fno-caret-diagnostics "                                           \
	"-DPERFQUERY_TRACE(...)=PERFQUERY_SAY(#__VA_ARGS__) "                                      \
	"-DPERFQUERY_SAY(text)=PERFQUERY_DROP(@##text) -DPERFQUERY_DROP(...)="

/* Adds the option to @command, traced if it is a -D. Returns whether it had anything to trace. */
bool
pasting_trace_option(struct words *command, const char *option);

/* The same for the definitions in a file, whose lines it adds to @lines. */
bool
pasting_trace_file(struct words *lines, const char *source);

/* Goes after the main file, to show that the run came that far. */
#define PASTING_LAST_LINE "PERFQUERY_TRACE(perfquery_end)"

/* Gives @macros the names in the run's @log, which it cuts up. False if the run ended early. */
bool
pasting_read_log(struct macros *macros, char *log);
