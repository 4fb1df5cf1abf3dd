/* Both ends of the socket through which a capture is asked for. */
#include "recorder/remote.h"

#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

/* The pid follows, and then digits that nobody can take first. */
#define NAME_PREFIX "perfquery-paused-"
/* A recorder answers nothing while it writes a page. */
#define PATIENCE_NS (10 * NS_PER_S)
/* In one turn, so that no flood keeps the recorder from its work. */
#define MOST_REQUESTS 64

enum request {
	REQUEST_STATUS = 1,
	REQUEST_CAPTURE,
};

struct sender {
	struct ucred credentials;
	struct sockaddr_un address;
	socklen_t address_bytes;
};

static socklen_t
make_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ AF_UNIX };
	snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s", name);
	return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1);
}

/* With @name NULL, the kernel chooses one. Returns the descriptor, or a negative errno. */
static int
open_socket(const char *name)
{
	struct sockaddr_un address = { AF_UNIX };
	socklen_t size_bytes = name ? make_address(&address, name) : sizeof(sa_family_t);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ true }, sizeof(int)) &&
	    !bind(fd, (struct sockaddr *)&address, size_bytes))
		return fd;

	int ret = -errno;
	if (fd >= 0)
		close(fd);
	return ret;
}

/*
 * Returns 1, 0 for a message that is none of ours, or -1 if there is no more. The room for the
 * credentials leaves none for descriptors, which the kernel then closes.
 */
static int
receive(int fd, void *data, size_t size_bytes, struct sender *sender)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	struct msghdr message = {
		.msg_name = &sender->address,
		.msg_namelen = sizeof(sender->address),
		.msg_iov = &(struct iovec){ data, size_bytes },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	ssize_t length = recvmsg(fd, &message, MSG_TRUNC | MSG_CMSG_CLOEXEC);
	if (length < 0)
		return -1;

	const struct cmsghdr *first = CMSG_FIRSTHDR(&message);
	if ((size_t)length != size_bytes || !first || first->cmsg_type != SCM_CREDENTIALS)
		return 0;
	memcpy(&sender->credentials, CMSG_DATA(first), sizeof(sender->credentials));
	sender->address_bytes = message.msg_namelen;
	return 1;
}

int
remote_open(struct remote *remote, struct pq_context *context, const struct user *user)
{
	unsigned long long salt = monotonic_ns();
	char name[64];

	if (getrandom(&salt, sizeof(salt), 0) < 0)
		errno = 0;
	snprintf(name, sizeof(name), NAME_PREFIX "%d-%016llx", getpid(), salt);
	*remote = (struct remote){
		open_socket(name),
		{ getuid(), user->is_other ? user->uid : getuid(), user_get_caller() },
	};
	return remote->socket < 0 ? pq_fail(context, remote->socket,
					    "cannot listen for `perfquery-cli capture`: %s",
					    strerror(-remote->socket))
				  : 0;
}

void
remote_serve(const struct remote *remote, const struct remote_status *status,
	     void (*capture)(void *user), void *user)
{
	static const struct remote_status refusal;
	struct sender sender;
	uint32_t request;

	for (int count = 0, got;
	     count < MOST_REQUESTS &&
	     (got = receive(remote->socket, &request, sizeof(request), &sender)) >= 0;
	     count++) {
		if (!got)
			continue;

		bool is_allowed = !sender.credentials.uid;
		for (size_t i = 0; i < ARRAY_SIZE(remote->uids); i++)
			is_allowed |= sender.credentials.uid == remote->uids[i];
		if (is_allowed && request == REQUEST_CAPTURE)
			capture(user);
		sendto(remote->socket, is_allowed ? status : &refusal, sizeof(*status),
		       MSG_NOSIGNAL, (struct sockaddr *)&sender.address, sender.address_bytes);
	}
}

static int
send_request(const struct remote_client *client, struct remote_recorder *recorder, uint32_t request)
{
	recorder->has_answered = false;
	return sendto(client->socket, &request, sizeof(request), MSG_NOSIGNAL,
		      (struct sockaddr *)&recorder->address, recorder->address_bytes) < 0
		       ? -errno
		       : 0;
}

/* Another user's process may take a name like ours. It is then no recorder of this user's. */
static void
take_answer(struct remote_client *client, const struct sender *sender, struct remote_status *status)
{
	uid_t uid = sender->credentials.uid;

	status->is_allowed &= !uid || !getuid() || uid == getuid();
	status->program[sizeof(status->program) - 1] = '\0';
	status->output[sizeof(status->output) - 1] = '\0';
	array_for_each(recorder, &client->recorders) {
		if (recorder->address_bytes != sender->address_bytes ||
		    memcmp(&recorder->address, &sender->address, sender->address_bytes) != 0)
			continue;
		recorder->has_answered = true;
		recorder->status = *status;
		/* As we see it, which in another pid namespace is not as its name says. */
		recorder->pid = sender->credentials.pid ? sender->credentials.pid : recorder->pid;
	}
}

static bool
have_all_answered(const struct remote_client *client)
{
	array_for_each(recorder, &client->recorders) {
		if (!recorder->has_answered)
			return false;
	}
	return true;
}

static void
await_answers(struct remote_client *client, const struct remote_recorder *only)
{
	uint64_t until_ns = monotonic_ns() + PATIENCE_NS;
	struct remote_status status;
	struct sender sender;

	for (uint64_t now_ns; !(only ? only->has_answered : have_all_answered(client)) &&
			      (now_ns = monotonic_ns()) < until_ns;) {
		poll(&(struct pollfd){ client->socket, POLLIN }, 1,
		     (int)((until_ns - now_ns) / NS_PER_MS) + 1);
		if (receive(client->socket, &status, sizeof(status), &sender) > 0)
			take_answer(client, &sender, &status);
	}
}

int
remote_client_open(struct remote_client *client)
{
	char *line = NULL;
	size_t room = 0;
	int ret = 0;

	if ((client->socket = open_socket(NULL)) < 0)
		return client->socket;

	FILE *file = fopen("/proc/net/unix", "re");
	if (!file)
		return -errno;
	while (!ret && getline(&line, &room, file) > 0) {
		char *name = strstr(line, " @" NAME_PREFIX);
		struct remote_recorder recorder = { 0 };

		if (!name)
			continue;
		name += strlen(" @");
		name[strcspn(name, "\n")] = '\0';
		recorder.pid = (pid_t)strtol(name + strlen(NAME_PREFIX), NULL, 10);
		recorder.address_bytes = make_address(&recorder.address, name);
		/* It may have ended since. */
		if (send_request(client, &recorder, REQUEST_STATUS) != -ECONNREFUSED &&
		    !array_push(&client->recorders, recorder))
			ret = -ENOMEM;
	}
	free(line);
	fclose(file);
	if (!ret)
		await_answers(client, NULL);
	return ret;
}

int
remote_client_capture(struct remote_client *client, struct remote_recorder *recorder)
{
	int ret = send_request(client, recorder, REQUEST_CAPTURE);

	if (!ret)
		await_answers(client, recorder);
	return ret ? ret : recorder->has_answered ? 0 : -ETIMEDOUT;
}

void
remote_client_close(struct remote_client *client)
{
	if (client->socket >= 0)
		close(client->socket);
	free(client->recorders.items);
}
