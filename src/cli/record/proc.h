/* Text files of the kernel that have a line for each fact. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The rest of the first line that begins with @start. False if there is none, or @path is NULL. */
bool
proc_find_line(const char *path, const char *start, char *rest, size_t size_bytes);
