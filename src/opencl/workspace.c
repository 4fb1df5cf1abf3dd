#include "opencl/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opencl/files.h"
#include "util/temporary.h"

bool
refuse(char *reason, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, REASON_BYTES, format, arguments);
	va_end(arguments);
	return false;
}

void
reason_from_log(char *reason, const char *context, const char *log)
{
	const char *line = log ? strstr(log, "error") : NULL;

	if (!line)
		line = log && *log ? log : "no reason given";
	refuse(reason, "%s%.*s", context, (int)strcspn(line, "\n"), line);
}

bool
workspace_open(struct workspace *workspace, char *reason)
{
	workspace->reason = reason;
	return pq_temporary_make_folder(TEMPORARY_DATA, workspace->folder,
					sizeof(workspace->folder)) ||
	       refuse(reason, "cannot make a temporary folder: %s", strerror(errno));
}

static int
remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	return remove(path);
}

void
workspace_close(struct workspace *workspace)
{
	nftw(workspace->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

bool
workspace_write(struct workspace *workspace, const char *name, const char *text)
{
	return (text && file_write(workspace->folder, name, text)) ||
	       refuse(workspace->reason, "cannot write %s in a temporary folder", name);
}

char *
workspace_read(struct workspace *workspace, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", workspace->folder, name);
	return file_read(path);
}

static int
spawn(struct workspace *workspace, char *const *command, pid_t *pid)
{
	static const char *const streams[] = { "stdin", "stdout", "stderr" };
	posix_spawn_file_actions_t actions;
	struct words environment = { 0 };
	char path[PATH_MAX];
	int error = posix_spawn_file_actions_init(&actions);

	for (int fd = 0; !error && fd < 3; fd++) {
		snprintf(path, sizeof(path), "%s/%s", workspace->folder, streams[fd]);
		error = posix_spawn_file_actions_addopen(
			&actions, fd, path, fd ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY, 0600);
	}
	/* What is preloaded is meant for the program, not for our tools. */
	for (char **entry = environ; entry && *entry; entry++) {
		if (strncmp(*entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
			words_add(&environment, *entry);
	}
	if (!error)
		error = posix_spawn(pid, command[0], &actions, NULL, command, environment.items);
	posix_spawn_file_actions_destroy(&actions);
	words_clear(&environment);
	return error;
}

bool
workspace_run(struct workspace *workspace, const struct words *command, const char *input,
	      char **output)
{
	int status;
	pid_t pid = 0;

	if (!workspace_write(workspace, "stdin", input))
		return false;

	int error = command->is_incomplete ? ENOMEM : spawn(workspace, command->items, &pid);
	if (error)
		return refuse(workspace->reason, "cannot run %s: %s",
			      command->count ? command->items[0] : "a tool", strerror(error));

	/* A program that reaps its children itself leaves us no status. */
	bool has_status = TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid;
	char *log = workspace_read(workspace, "stderr");
	*output = workspace_read(workspace, "stdout");

	bool succeeded = *output && (has_status ? status == 0 : **output && log && !*log);
	if (!succeeded)
		reason_from_log(workspace->reason, "", log);
	free(log);
	return succeeded;
}
