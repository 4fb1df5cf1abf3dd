/* Walks the descriptors in procfs, and names processes. */
#include "perfquery/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "oa-metrics/equation.h"
#include "perfquery/sysfs.h"

int
pq_procfs_read_link(const char *proc, pid_t pid, int fd, char *target, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%d/fd/%d", proc, pid, fd);

	ssize_t length = readlink(path, target, size - 1);
	target[MAX(length, 0)] = '\0';
	return length < 0 ? -errno : 0;
}

dev_t
pq_procfs_get_device_number(const char *proc, pid_t pid, int fd)
{
	char path[PATH_MAX];
	struct statx status;

	snprintf(path, sizeof(path), "%s/%d/fd/%d", proc, pid, fd);
	/* The file may be on a server that does not answer. */
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) ||
	    !S_ISCHR(status.stx_mode))
		return 0;
	return makedev(status.stx_rdev_major, status.stx_rdev_minor);
}

/* The next entry whose name is a number, or -1. */
static int
next_number(DIR *folder)
{
	uint64_t number;

	for (struct dirent *entry; (entry = readdir(folder));) {
		if (oa_parse_integer(entry->d_name, &number) && number <= INT_MAX)
			return (int)number;
	}
	return -1;
}

int
pq_procfs_visit_process(const char *proc, pid_t pid, pq_descriptor_visitor visit, void *user)
{
	char path[PATH_MAX];
	int ret = 0;

	snprintf(path, sizeof(path), "%s/%d/fd", proc, pid);

	DIR *descriptors = opendir(path);
	if (!descriptors)
		return errno == EACCES ? -EACCES : 0;
	for (int fd; !ret && (fd = next_number(descriptors)) >= 0;)
		ret = visit(user, pid, fd);
	closedir(descriptors);
	return ret;
}

int
pq_procfs_visit_all(const char *proc, pid_t skipped, pq_descriptor_visitor visit, void *user,
		    size_t *hidden_count)
{
	DIR *processes = opendir(proc);
	int ret = 0;

	if (!processes)
		return -errno;
	*hidden_count = 0;
	for (pid_t pid; (!ret || ret == -EACCES) && (pid = next_number(processes)) >= 0;) {
		ret = pid && pid != skipped ? pq_procfs_visit_process(proc, pid, visit, user) : 0;
		*hidden_count += ret == -EACCES;
	}
	closedir(processes);
	return ret == -EACCES ? 0 : ret;
}

struct pq_process
pq_procfs_describe(pid_t pid)
{
	char folder[32], status[48], name[24], state[2] = "", words[PATH_MAX] = "";
	struct pq_process process = { .pid = pid };

	snprintf(folder, sizeof(folder), "/proc/%d", pid);
	if (pq_sysfs_read(folder, "comm", name, sizeof(name)))
		snprintf(name, sizeof(name), "a process");

	/* Of a command line, which may hold secrets, only our own verb is told. */
	if (strcmp(name, "perfquery-cli") == 0)
		pq_sysfs_read(folder, "cmdline", words, sizeof(words) - 1);

	const char *verb = words + strlen(words) + 1;
	snprintf(process.label, sizeof(process.label), "%s%s%.16s (pid %d)", name, *verb ? " " : "",
		 verb, pid);
	for (char *letter = process.label; *letter; letter++) {
		if (*letter < ' ' || *letter > '~')
			*letter = '?';
	}
	snprintf(status, sizeof(status), "%s/status", folder);
	pq_sysfs_find_line(status, "State:\t", state, sizeof(state));
	process.is_stopped = state[0] == 'T' || state[0] == 't';
	return process;
}

bool
pq_process_is_gone(pid_t pid)
{
	return kill(pid, 0) && errno == ESRCH;
}

uint32_t
pq_procfs_get_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : (uint32_t)status.st_ino;
}
