#include "recorder/children.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/protocol.h"
#include "perfquery/procfs.h"
#include "perfquery/sysfs.h"

#define PATH_BYTES 32

static char *
proc_path(char path[PATH_BYTES], pid_t pid, const char *file)
{
	snprintf(path, PATH_BYTES, "/proc/%d/%s", pid, file);
	return path;
}

static int
compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static bool
was_seen(const struct children *children, pid_t pid)
{
	return children->seen.count &&
	       bsearch(&pid, children->seen.items, children->seen.count, sizeof(pid), compare_pids);
}

/* 1 or 0; -1 if it, or an ancestor, has just ended. Orphans of the command become our children. */
static int
is_of_command(const struct children *children, pid_t pid)
{
	char path[PATH_BYTES], parent[16];

	while (pid && pid != getpid() && !was_seen(children, pid)) {
		if (pq_sysfs_find_line(proc_path(path, pid, "status"), "PPid:", parent,
				       sizeof(parent)) < 0)
			return -1;
		pid = (pid_t)strtol(parent, NULL, 10);
	}
	array_for_each(child, &children->living) {
		if (child->pid == pid)
			return true;
	}
	return pid == getpid();
}

static bool
scan(struct children *children, bool is_first)
{
	__typeof__(children->seen) seen = { 0 };
	DIR *folder = opendir("/proc");
	bool has_memory = true;

	for (const struct dirent *entry; has_memory && folder && (entry = readdir(folder));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		int is_new = !is_first && pid && !was_seen(children, pid)
				     ? is_of_command(children, pid)
				     : 0;

		if (is_new < 0)
			children->last_pid[0] = '\0';
		else if (pid)
			has_memory =
				array_push(&seen, pid) &&
				(!is_new || array_push(&children->living, (struct child){ pid }));
	}
	if (folder)
		closedir(folder);
	free(children->seen.items);
	children->seen = seen;
	return has_memory;
}

static bool
has_new_pids(struct children *children)
{
	char load[96] = "";

	pq_sysfs_read("/proc/loadavg", "", load, sizeof(load));

	const char *last = strrchr(load, ' ');
	if (last && strcmp(last, children->last_pid) == 0)
		return false;
	snprintf(children->last_pid, sizeof(children->last_pid), "%s", last ? last : "");
	return true;
}

bool
children_start(struct children *children, const char *block_name)
{
	children->block_name = block_name;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return scan(children, true);
}

/* Bit N is set if an entry of the file holds the Nth of the @texts, or with NULs, is that text. */
static unsigned int
search(pid_t pid, const char *name, int separator, const char *const *texts)
{
	char path[PATH_BYTES], *entry = NULL;
	FILE *file = fopen(proc_path(path, pid, name), "re");
	unsigned int found = 0;
	size_t room = 0;

	while (file && getdelim(&entry, &room, separator, file) > 0) {
		for (size_t i = 0; texts[i]; i++)
			found |= (separator ? !!strstr(entry, texts[i]) : !strcmp(entry, texts[i]))
				 << i;
	}
	free(entry);
	if (file)
		fclose(file);
	return found;
}

static int
stop_at_gpu(void *user, pid_t pid, int fd)
{
	char target[16];

	return !pq_procfs_read_link("/proc", pid, fd, target, sizeof(target)) &&
			       (strstr(target, PQ_NODE_PREFIX) == target ||
				strstr(target, "/dev/nvidia") == target)
		       ? -EEXIST
		       : 0;
}

static bool
has_changed_id(pid_t pid, const char *kind)
{
	char path[PATH_BYTES], ids[64], *rest;

	if (pq_sysfs_find_line(proc_path(path, pid, "status"), kind, ids, sizeof(ids)) < 0)
		return false;

	unsigned long real = strtoul(ids, &rest, 10);
	return real != strtoul(rest, NULL, 10);
}

/* A driver that renders on the CPU opens no GPU. */
static bool
is_unmeasured(const struct children *children, struct child *child)
{
	const char *const mapped[] = { children->block_name, "_dri.so", "libgallium", "libOpenCL",
				       NULL };
	unsigned int found = search(child->pid, "maps", '\n', mapped);

	child->is_settled =
		found || child->is_hidden ||
		pq_procfs_visit_process("/proc", child->pid, stop_at_gpu, NULL) == -EEXIST;
	return child->is_settled && !(found & 1);
}

/* False if memory ran out. Programs open their GPU early, so an old one is examined less often. */
static bool
examine(struct children *children, struct child *child, uint64_t now_ns)
{
	char path[PATH_BYTES];
	struct stat program = { 0 };
	int error = stat(proc_path(path, child->pid, "exe"), &program) ? errno : 0;

	if (error && error != EACCES)
		return true;
	if (!child->started_ns || program.st_ino != child->program) {
		*child = (struct child){ child->pid, .program = program.st_ino,
					 .started_ns = now_ns };
		child->is_hidden = error && (has_changed_id(child->pid, "Uid:") ||
					     has_changed_id(child->pid, "Gid:"));
	}
	if (child->is_settled ||
	    now_ns - child->looked_ns < MIN((now_ns - child->started_ns) / 8, NS_PER_S))
		return true;
	child->looked_ns = now_ns;
	pq_sysfs_read(proc_path(path, child->pid, "comm"), "", child->name, sizeof(child->name));
	child->is_settled = child->is_left_alone =
		search(child->pid, "environ", '\0', (const char *[]){ CAPTURE_VARIABLE "=", NULL });
	return child->is_settled || !children->block_name || !is_unmeasured(children, child) ||
	       array_push(&children->unmeasured, *child);
}

bool
children_poll(struct children *children, pid_t pid, int *status)
{
	uint64_t now_ns = monotonic_ns();
	bool has_memory = true;
	int raw;

	/* A child that the sampler has stopped would be reported here too. */
	if (pthread_mutex_trylock(&children->reaping))
		return true;

	/* Before the scan: a process that ends during it then still stands for its own children. */
	for (pid_t ended; (ended = waitpid(-1, &raw, WNOHANG)) > 0;) {
		if (ended != pid)
			continue;
		children->signal = WIFEXITED(raw) ? 0 : WTERMSIG(raw);
		*status = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
	}
	pthread_mutex_unlock(&children->reaping);
	if (has_new_pids(children))
		has_memory = scan(children, false);
	for (size_t i = children->living.count; i--;) {
		struct child *child = &children->living.items[i];

		if (pq_process_is_gone(child->pid))
			array_erase(&children->living, i, 1);
		else
			has_memory &= examine(children, child, now_ns);
	}
	return has_memory;
}

/* It may have been examined between the loading of its libraries and the layer's first step. */
void
children_note_layer(struct children *children, pid_t pid)
{
	for (size_t i = children->unmeasured.count; i--;) {
		if (children->unmeasured.items[i].pid == pid)
			array_erase(&children->unmeasured, i, 1);
	}
	array_for_each(child, &children->living) {
		if (child->pid == pid)
			child->started_ns = 0;
	}
}

const struct child *
children_find_living(const struct children *children)
{
	array_for_each(child, &children->living) {
		if (!child->is_left_alone)
			return child;
	}
	return NULL;
}

void
children_release(struct children *children)
{
	free(children->living.items);
	free(children->unmeasured.items);
	free(children->seen.items);
}
