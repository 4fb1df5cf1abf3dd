/*
 * The recorder's end of "capture/protocol.h". The block and the socket lie in a folder that nobody
 * else may list or change, under a name that only the command is told; so the command may change
 * its user, and others cannot reach them.
 */
#pragma once

#include <limits.h>
#include <poll.h>

#include "recorder/ring.h"

#define SPOOL_MAX_CONNECTIONS 256

struct spool {
	struct ring_reader reader;
	/* Gets each request but those with a ring, and lends its descriptor, or -1. */
	void (*answer)(void *user, int connection, pid_t pid, const struct capture_request *request,
		       int fd);
	/* Sees each ring once it is drained, and whether its process is known to have ended. */
	void (*watch)(void *user, const struct ring *ring, bool is_gone);

	char folder[PATH_MAX / 2], path[PATH_MAX]; /* the latter is for CAPTURE_VARIABLE */
	int block_fd;
	bool has_targets; /* the block is published with room for an experiment's */
	/* For poll(): a descriptor of the caller's, the socket, and connections yet to speak. */
	struct pollfd polled[2 + SPOOL_MAX_CONNECTIONS];
	size_t polled_count;	     /* 0 unless the spool is open */
	ARRAY_OF(struct ring) rings; /* as they came, so a thread's are in order */
	uint32_t mapped_kib, released_kib;
	uint64_t reaped_ns;
};

/* Set `reader`, `answer` and `watch` in a zeroed one first. These two return 0 or a logged error.
 */
int
spool_open(struct spool *spool);

int
spool_publish(struct spool *spool, struct capture_settings *settings,
	      const char *const texts[CAPTURE_TEXT_COUNT]);

/* Takes the requests that have come. Never waits. */
void
spool_serve(struct spool *spool);

/* The same, and then visits each record that is committed. */
void
spool_drain(struct spool *spool);

/* Records that found no room. */
uint32_t
spool_get_lost_count(const struct spool *spool);

/* Tells the layer to add no more brackets. */
void
spool_stop_listening(const struct spool *spool);

void
spool_set_paused(const struct spool *spool, bool is_paused);

/* Removes the folder. */
void
spool_remove(const struct spool *spool);

void
spool_close(struct spool *spool);
