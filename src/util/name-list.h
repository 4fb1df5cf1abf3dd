/* Lists of names as people type them, such as "GpuTime,EuActive". */
#pragma once

#include <stdio.h>

#include "util/util.h"

#define NAME_LIST_SEPARATORS ", "
#define NAME_LIST_NAME_BYTES 256

/* Copies the next name, cut to fit, and moves *@list past it. False after the last, or for NULL. */
static inline bool
name_list_next(const char **list, char name[NAME_LIST_NAME_BYTES])
{
	if (!*list)
		return false;
	*list += strspn(*list, NAME_LIST_SEPARATORS);

	size_t length = strcspn(*list, NAME_LIST_SEPARATORS);
	snprintf(name, NAME_LIST_NAME_BYTES, "%.*s", (int)MIN(length, NAME_LIST_NAME_BYTES - 1),
		 *list);
	*list += length;
	return length > 0;
}
