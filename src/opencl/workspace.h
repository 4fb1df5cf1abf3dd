/* A temporary folder in which to run clang and the instrumenter. */
#pragma once

#include <limits.h>

#include "opencl/words.h"

#define REASON_BYTES 400

struct workspace {
	char folder[PATH_MAX / 2];
	char *reason; /* the caller's, of REASON_BYTES: why the last call failed */
};

bool
workspace_open(struct workspace *workspace, char *reason);

void
workspace_close(struct workspace *workspace);

bool
workspace_write(struct workspace *workspace, const char *name, const char *text);

char *
workspace_read(struct workspace *workspace, const char *name);

/* Runs a command on @input. Even if it fails, *@output may be set; the caller frees it. */
bool
workspace_run(struct workspace *workspace, const struct words *command, const char *input,
	      char **output);

/* Sets @reason to the first error in a compiler's @log. */
void
reason_from_log(char *reason, const char *context, const char *log);

/* Sets @reason, and returns false. */
PRINTF_LIKE(2) bool refuse(char *reason, const char *format, ...);
