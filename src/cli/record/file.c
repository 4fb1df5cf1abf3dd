/* The output file, which never replaces an earlier one. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/record/recorder.h"

static int
keep_earlier(struct record_file *file)
{
	struct stat status;

	snprintf(file->kept_path, sizeof(file->kept_path), "%s.old", file->path);
	for (unsigned int number = 2; lstat(file->kept_path, &status) == 0; number++)
		snprintf(file->kept_path, sizeof(file->kept_path), "%s.old.%u", file->path, number);
	if (rename(file->path, file->kept_path))
		return cli_fail("cannot keep the earlier %s as %s: %s", file->path, file->kept_path,
				strerror(errno));
	return CLI_DONE;
}

int
record_file_open(struct record_file *file, const char *path)
{
	struct stat status;

	*file = (struct record_file){ path, .fd = -1 };
	if (strcmp(path, "-") == 0) {
		if (isatty(STDOUT_FILENO))
			return cli_fail("a recording cannot go to a terminal");
		/* What the command prints must not mix with the recording. */
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		dup2(STDERR_FILENO, STDOUT_FILENO);
	} else if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || !status.st_size)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		if (lstat(path, &status) == 0 && keep_earlier(file))
			return CLI_FAILED;
		file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		file->is_created = file->fd >= 0;
	}
	return file->fd < 0 ? cli_fail("cannot write %s: %s", path, strerror(errno)) : CLI_DONE;
}

int
record_file_close(struct record_file *file, bool is_wanted)
{
	if (file->fd < 0)
		return CLI_DONE;
	if (close(file->fd) && is_wanted)
		return cli_fail("cannot write %s: %s", file->path, strerror(errno));
	if (!is_wanted && *file->kept_path)
		rename(file->kept_path, file->path);
	else if (!is_wanted && file->is_created)
		unlink(file->path);
	return CLI_DONE;
}
