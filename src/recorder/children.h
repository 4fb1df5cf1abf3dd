/*
 * The processes of a command: all that descend from it, also when their parents have ended. They
 * are found in /proc, so that those which the layer cannot enter are found too.
 */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "util/array.h"

struct child {
	pid_t pid;
	char name[16];
	ino_t program;			/* the inode of what it executes */
	uint64_t started_ns, looked_ns; /* when it was first seen with that, and last examined */
	bool is_settled;		/* there is no more to learn until it executes another */
	bool is_left_alone;		/* by the user's wish it is no part of the command */
	bool is_hidden;			/* it is set-user-ID or the like, and we may not look */
};

struct children {
	pthread_mutex_t reaping; /* while another thread holds it, no child is waited for */
	const char
		*block_name; /* as /proc/PID/maps has it in a process that is measured; or NULL */
	ARRAY_OF(struct child) living;
	ARRAY_OF(struct child) unmeasured; /* have used a GPU without the layer, or may have */
	int signal;			   /* of which the command last died, or 0 */

	ARRAY_OF(pid_t) seen; /* every process of the machine, in order */
	char last_pid[16];
};

/* Processes that exist now are not the command's. Zero the struct first. False for no memory. */
bool
children_start(struct children *children, const char *block_name);

/*
 * Reaps, and looks for news. If process @pid has ended, *status becomes its status as a shell gives
 * it. False if memory ran out.
 */
bool
children_poll(struct children *children, pid_t pid, int *status);

/* The layer has spoken from this process. */
void
children_note_layer(struct children *children, pid_t pid);

/* One that the recording waits for, or NULL. */
const struct child *
children_find_living(const struct children *children);

void
children_release(struct children *children);
