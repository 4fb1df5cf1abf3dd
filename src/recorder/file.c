#include "recorder/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/set-aside.h"

int
record_file_open(struct record_file *file, struct pq_context *context, const struct user *owner,
		 const char *path)
{
	struct stat status;

	*file = (struct record_file){ path, .fd = -1 };
	if (strcmp(path, "-") == 0) {
		if (isatty(STDOUT_FILENO))
			return pq_fail(context, -EINVAL, "a recording cannot go to a terminal");
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	} else if (file_is_written_in_place(path, &status)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
		if (file->fd >= 0 && S_ISREG(status.st_mode))
			fchmod(file->fd, status.st_mode & S_IRWXU);
	} else {
		if (!file_set_aside(path, file->kept_path))
			return pq_fail(context, -EIO, "cannot keep the earlier %s as %s: %s", path,
				       file->kept_path, strerror(errno));
		file->fd = user_create_file(owner, path, 0600);
		file->is_created = file->fd >= 0;
	}
	return file->fd < 0 ? pq_fail(context, -EIO, "cannot write %s: %s", path, strerror(errno))
			    : 0;
}

int
record_file_close(struct record_file *file, struct pq_context *context, bool is_wanted)
{
	if (file->fd >= 0 && close(file->fd) && is_wanted)
		return pq_fail(context, -EIO, "cannot write %s: %s", file->path, strerror(errno));
	if (!is_wanted && *file->kept_path)
		rename(file->kept_path, file->path);
	else if (!is_wanted && file->is_created)
		unlink(file->path);
	return 0;
}
