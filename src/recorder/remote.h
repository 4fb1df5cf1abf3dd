/*
 * Between `perfquery-cli capture` and paused recorders. Each listens on an abstract socket, which
 * leaves no file behind and is found whatever sudo does to the environment. Anyone can reach it,
 * so both ends ask the kernel who speaks.
 */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "recorder/user.h"
#include "util/array.h"

/* What a recorder says of itself. */
struct remote_status {
	int32_t command_pid; /* 0 without a command */
	uint32_t is_allowed; /* if not, nothing else is said */
	uint64_t delay_ns, duration_ns;
	char program[64];
	char output[1024];
};

struct remote {
	int socket;
	uid_t uids[3]; /* may ask, as may root: ours, the command's, and whoever called sudo */
};

/* Returns 0 or a logged error. */
int
remote_open(struct remote *remote, struct pq_context *context, const struct user *user);

/* Answers all that has come, and never waits. Whoever asks for a capture waits for @capture. */
void
remote_serve(const struct remote *remote, const struct remote_status *status,
	     void (*capture)(void *user), void *user);

struct remote_recorder {
	pid_t pid;
	bool has_answered;
	struct remote_status status;
	struct sockaddr_un address;
	socklen_t address_bytes;
};

/* Start with zero. */
struct remote_client {
	int socket;
	ARRAY_OF(struct remote_recorder) recorders;
};

/* Finds the paused recorders, and asks each what it records. These return 0 or a negative errno. */
int
remote_client_open(struct remote_client *client);

int
remote_client_capture(struct remote_client *client, struct remote_recorder *recorder);

void
remote_client_close(struct remote_client *client);
