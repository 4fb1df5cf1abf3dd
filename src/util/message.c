#include "util/message.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/util.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int
pq_message_send(int socket, const void *data, size_t size_bytes, int fd)
{
	union control control = { .bytes = { 0 } };
	struct iovec piece = { (void *)data, size_bytes };
	const struct msghdr message = { .msg_iov = &piece,
					.msg_iovlen = 1,
					.msg_control = &control,
					.msg_controllen = fd < 0 ? 0 : sizeof(control) };

	control.header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

int
pq_message_receive(int socket, void *data, size_t size_bytes, int *fd, int timeout_ms)
{
	union control control;
	struct pollfd readable = { .fd = socket, .events = POLLIN };
	struct iovec piece = { data, size_bytes };
	/* Without the padding there is room for one descriptor, and the kernel closes any more. */
	struct msghdr message = { .msg_iov = &piece,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*fd)) };

	*fd = -1;
	if (timeout_ms)
		TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms));

	ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC | MSG_TRUNC);
	if (length < 0)
		return -errno;
	if (message.msg_controllen && control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	if ((size_t)length == size_bytes)
		return 0;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	return -EPIPE;
}
