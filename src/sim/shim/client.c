/* The connection to the simulator. */
#include "sim/shim/shim.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Out of the way of the numbers that programs expect to get. */
#define FIRST_CONNECTION_FD 700

static _Thread_local struct {
	int fd;
	pid_t pid;
	uint64_t cookie;
} connection;

static char root[sizeof(((struct sockaddr_un *)0)->sun_path) - 16];
static pthread_key_t closer;

static uint64_t
cookie_of(int fd)
{
	uint64_t cookie = 0;
	socklen_t size = sizeof(cookie);

	getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size);
	return cookie;
}

/* The program may have closed the descriptor, and reused its number. */
static void
disconnect(void *unused)
{
	if (connection.pid && cookie_of(connection.fd) == connection.cookie)
		close(connection.fd);
	connection.pid = 0;
}

/* Before any thread starts, and before the program can clear its environment. */
__attribute__((constructor)) static void
start(void)
{
	shim_root();
	pthread_key_create(&closer, disconnect);
}

const char *
shim_root(void)
{
	const char *variable = root[0] ? NULL : getenv(SIM_ROOT_VARIABLE);

	if (variable && strlen(variable) < sizeof(root))
		memcpy(root, variable, strlen(variable) + 1);
	return root[0] ? root : NULL;
}

bool
shim_identify(int fd, struct shim_file *file)
{
	struct sockaddr_un address = { 0 };
	socklen_t size = sizeof(address) - 1;
	int saved = errno;
	int simulator;

	bool is_ours = getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
		       address.sun_family == AF_UNIX &&
		       sscanf(address.sun_path + 1, SIM_FILE_NAME_FORMAT, &simulator, &file->id,
			      &file->minor) == 3;
	errno = saved;
	return is_ours;
}

static bool
connect_once(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (connection.pid == getpid() && cookie_of(connection.fd) == connection.cookie)
		return true;
	disconnect(NULL);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SIM_KERNEL_SOCKET, root);

	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return false;
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address)))) {
		close(fd);
		return false;
	}
	connection.fd = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_CONNECTION_FD);
	if (connection.fd < 0)
		connection.fd = fd;
	else
		close(fd);
	connection.pid = getpid();
	connection.cookie = cookie_of(connection.fd);
	pthread_setspecific(closer, &connection);
	return true;
}

int64_t
shim_call(struct sim_request *request, struct sim_reply *reply, int *received_fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { 0 };
	struct iovec data = { reply, sizeof(*reply) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int saved = errno;

	*received_fd = -1;
	request->is_capable = getenv(SIM_CAPABLE_VARIABLE) != NULL;
	request->pointer_bytes = sizeof(void *);
	if (!connect_once() ||
	    TEMP_FAILURE_RETRY(send(connection.fd, request, sizeof(*request), MSG_NOSIGNAL)) < 0 ||
	    TEMP_FAILURE_RETRY(recvmsg(connection.fd, &message, MSG_CMSG_CLOEXEC)) !=
		    sizeof(*reply)) {
		*reply = (struct sim_reply){ .result = -ENODEV };
		memcpy(reply->argument, request->argument, sizeof(reply->argument));
	} else if (reply->fd_use != SIM_FD_NONE && !message.msg_controllen) {
		reply->result = -EMFILE;
	} else if (reply->fd_use != SIM_FD_NONE) {
		memcpy(received_fd, CMSG_DATA(&control.header), sizeof(int));
		if (!reply->is_cloexec)
			fcntl(*received_fd, F_SETFD, 0);
	}
	errno = saved;
	return reply->fd_use == SIM_FD_RESULT && *received_fd >= 0 ? *received_fd : reply->result;
}

int
shim_open_node(int minor, int flags)
{
	struct sim_request request = { .operation = SIM_OPEN, .number = minor };
	struct sim_reply reply;
	int fd;

	int64_t result = shim_call(&request, &reply, &fd);
	/* Another process may open a stream on it, and hand that over. */
	shim_expect_reads();
	if (result >= 0 && !(flags & O_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	return (int)shim_result(result);
}
