/* Whole files, as strings. */
#pragma once

#include <stdbool.h>

/* For the caller to free. NULL unless @path is a regular file that could be read. */
char *
file_read(const char *path);

/* Creates @name, and the folders that lead to it, under @folder. It may not lead outside. */
bool
file_write(const char *folder, const char *name, const char *text);
