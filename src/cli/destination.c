#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "util/temporary.h"

bool
cli_output_has_suffix(const char *path, const char *suffix)
{
	const char *own = path ? strrchr(path, '.') : NULL;

	return own && strcasecmp(own, suffix) == 0;
}

enum output_format
cli_output_guess_format(const char *path)
{
	if (cli_output_has_suffix(path, ".csv"))
		return OUTPUT_CSV;
	return cli_output_has_suffix(path, ".json") ? OUTPUT_JSON : OUTPUT_TABLE;
}

static bool
is_same_file(const char *input, const char *output)
{
	struct stat first, second;

	return !stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &first) &&
	       !stat(output, &second) && S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

int
destination_open(struct cli *cli, struct destination *destination, const char *path,
		 const char *user_name, const char *const *inputs, size_t input_count)
{
	struct stat status;
	struct user user;

	*destination = (struct destination){ cli, stdout, path, -1 };
	if (!path || strcmp(path, "-") == 0)
		return CLI_DONE;
	for (size_t i = 0; i < input_count; i++) {
		if (is_same_file(inputs[i], path))
			return cli_fail("-o %s would overwrite the recording", path);
	}
	if (user_find(cli->context, user_name, &user))
		return CLI_FAILED;

	int fd = user_create_file(&user, path, 0666);
	destination->is_created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size) {
		destination->earlier_fd = fd;
		fd = pq_temporary_open_file();
	}
	destination->file = fd < 0 ? NULL : fdopen(fd, "w");
	return destination->file ? CLI_DONE
				 : cli_fail("cannot write %s: %s", path, strerror(errno));
}

/* Copied, so that the file keeps its links, owner and mode. The room is reserved first. */
static bool
replace(struct destination *destination)
{
	int from = fileno(destination->file), to = destination->earlier_fd;
	off_t done = 0;

	if (fflush(destination->file))
		return false;
	if (to < 0)
		return true;

	off_t size = lseek(from, 0, SEEK_END);
	if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) && errno != EOPNOTSUPP)
		return false;
	while (done < size) {
		if (sendfile(to, from, &done, size - done) <= 0)
			return false;
	}
	destination->earlier_fd = -1;
	return !ftruncate(to, size) && dup3(to, from, O_CLOEXEC) >= 0 && !close(to);
}

int
destination_commit(struct destination *destination)
{
	destination->is_created = false;
	return destination->file == stdout || replace(destination)
		       ? CLI_DONE
		       : cli_fail("cannot write %s: %s", destination->path, strerror(errno));
}

int
destination_close(struct destination *destination, int ret)
{
	int error = !ferror(destination->file) ? 0 : ret ? -ret : errno ? errno : EIO;

	if (destination->file == stdout)
		return cli_status_of(destination->cli, ret);
	if (!ret && !error && !replace(destination))
		error = errno;
	if (fclose(destination->file) && !ret && !error)
		error = errno;
	if (destination->earlier_fd >= 0)
		close(destination->earlier_fd);
	if ((ret || error) && destination->is_created)
		unlink(destination->path);
	return error ? cli_fail("cannot write %s: %s", destination->path, strerror(error))
		     : cli_status_of(destination->cli, ret);
}
