/* Other processes and their descriptors, as procfs shows them. @proc is where it is mounted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PQ_NODE_PREFIX "/dev/dri/"

/* Returns 0 to go on, or a negative errno. */
typedef int (*pq_descriptor_visitor)(void *user, pid_t pid, int fd);

/* What a descriptor is open on. Returns 0 or a negative errno, -EACCES if we may not know. */
int
pq_procfs_read_link(const char *proc, pid_t pid, int fd, char *target, size_t size);

/* The number of the character device that a descriptor is open on, or 0. */
dev_t
pq_procfs_get_device_number(const char *proc, pid_t pid, int fd);

/* Visits one process's descriptors. Returns what @visit last did, or -EACCES. */
int
pq_procfs_visit_process(const char *proc, pid_t pid, pq_descriptor_visitor visit, void *user);

/*
 * The same for every process but @skipped. Those that give -EACCES are only counted. Returns 0,
 * another error of @visit's, or that of opening @proc.
 */
int
pq_procfs_visit_all(const char *proc, pid_t skipped, pq_descriptor_visitor visit, void *user,
		    size_t *hidden_count);

/* Not if it has ended but awaits its parent, nor if it is only closed to us. */
bool
pq_process_is_gone(pid_t pid);

/* Tells whether two processes mean the same by a pid; 0 if unknown. */
uint32_t
pq_procfs_get_pid_namespace(void);

/* A process, for a message. */
struct pq_process {
	pid_t pid;	 /* 0 if it has none in our PID namespace */
	bool is_stopped; /* as by Ctrl-Z or a debugger */
	char label[80];	 /* "perfquery-cli top (pid 12)"; printable ASCII */
};

struct pq_process
pq_procfs_describe(pid_t pid);
