/* Finds our own files, in a build folder or an installation. */
#pragma once

#include <limits.h>

#include "perfquery/context-private.h"

/*
 * The absolute path of @in_build under the build folder that this program is in, else of its last
 * component in the installed lib/perfquery. False if there is neither, logged unless @context is
 * NULL.
 */
bool
install_find_file(struct pq_context *context, const char *in_build, char found[PATH_MAX]);
