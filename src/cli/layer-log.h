/* The layer keeps off the program's stderr. Its messages reach the user through a file. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct cli_layer_log {
	char path[PATH_MAX];
};

/* Makes the file, and names it to the commands run from now on. Returns a status. */
int
cli_layer_log_open(struct cli_layer_log *log);

/* Says why the layer may not have loaded into @program, and what to do. */
void
cli_layer_explain_absence(const char *program);

/*
 * Says each distinct message, and removes the file. Returns false, having given the cause and the
 * fix, if the layer never loaded into @program, which is NULL if it did not start.
 */
bool
cli_layer_log_close(struct cli_layer_log *log, const char *program);
