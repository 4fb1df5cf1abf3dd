/* Where temporary files and folders go. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum temporary_use {
	TEMPORARY_SOCKETS, /* in memory, under a path short enough for a socket's address */
	TEMPORARY_DATA,	   /* on a disk: $TMPDIR, or /var/tmp, since /tmp is often memory */
};

/* Makes a folder that only its owner may enter. On failure errno says why, and @path where. */
bool
pq_temporary_make_folder(enum temporary_use use, char *path, size_t size_bytes);

/* Opens a file of data that has no name. Returns its descriptor, or -1 with errno set. */
int
pq_temporary_open_file(void);
