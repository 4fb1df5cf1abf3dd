#include "util/temporary.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "util/util.h"

static void
make_template(enum temporary_use use, char *path, size_t size_bytes)
{
	const char *const parents[] = { use == TEMPORARY_SOCKETS ? "/dev/shm" : NULL,
					getenv("TMPDIR"), "/var/tmp", "/tmp" };
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(parents) &&
	       (!parents[i] || parents[i][0] != '/' || access(parents[i], W_OK | X_OK)))
		i++;
	snprintf(path, size_bytes, "%s/perfquery-XXXXXX", parents[i]);
}

bool
pq_temporary_make_folder(enum temporary_use use, char *path, size_t size_bytes)
{
	make_template(use, path, size_bytes);
	return mkdtemp(path);
}

int
pq_temporary_open_file(void)
{
	char path[PATH_MAX];

	make_template(TEMPORARY_DATA, path, sizeof(path));

	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}
