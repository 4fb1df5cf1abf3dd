#include "sim/server.h"

#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "sim/kernel/drm.h"
#include "sim/kernel/privileged.h"
#include "sim/kernel/stream.h"
#include "util/message.h"

/* Programs that watch mapped memory see the GPU's writes at least this often. */
#define SHORTEST_SLEEP_NS 50000
#define MAX_ARRAY_BYTES (256u << 20)

struct connection {
	int socket;
	bool is_control;
	bool is_blocked;
	struct sim_call call;
};

struct open_file {
	struct sim_file file;
	ino_t inode; /* of the programs' end */
};

static struct {
	int listeners[2]; /* the kernel's, then the control socket */
	ARRAY_OF(struct connection *) connections;
	ARRAY_OF(struct open_file *) files;
	ARRAY_OF(struct pollfd) polled;
	uint32_t last_file_id;
} server;

/* Returns how many bytes it could. */
static size_t
copy(const struct sim_call *call, void *local, uint64_t remote, size_t size, bool is_out)
{
	const struct iovec here = { local, size }, there = { (void *)(uintptr_t)remote, size };

	if (!size)
		return 0;

	ssize_t copied =
		(is_out ? process_vm_writev : process_vm_readv)(call->pid, &here, 1, &there, 1, 0);
	if (copied < 0 && (errno == EPERM || errno == ENOSYS))
		sim_die("this system forbids reading a child's memory (process_vm_readv); see "
			"kernel.yama.ptrace_scope");
	return MAX(copied, 0);
}

int
sim_copy_in(const struct sim_call *call, void *to, uint64_t from, size_t size_bytes)
{
	return copy(call, to, from, size_bytes, false) == size_bytes ? 0 : -EFAULT;
}

int
sim_copy_out(const struct sim_call *call, uint64_t to, const void *from, size_t size_bytes)
{
	return sim_copy_out_some(call, to, from, size_bytes) == size_bytes ? 0 : -EFAULT;
}

size_t
sim_copy_out_some(const struct sim_call *call, uint64_t to, const void *from, size_t size_bytes)
{
	return copy(call, (void *)from, to, size_bytes, true);
}

void *
sim_copy_array(const struct sim_call *call, uint64_t from, size_t count, size_t item_bytes)
{
	void *items = count <= MAX_ARRAY_BYTES / item_bytes ? sim_alloc(count * item_bytes) : NULL;

	if (items && sim_copy_in(call, items, from, count * item_bytes) == 0)
		return items;
	free(items);
	return NULL;
}

struct sim_file *
sim_file_create(struct sim_call *call, const struct sim_file_ops *ops, void *data, int minor)
{
	struct open_file *open = sim_alloc(sizeof(*open));
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	struct stat status;
	int ends[2];

	int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, SIM_FILE_NAME_FORMAT,
			      getpid(), ++server.last_file_id, minor);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || fstat(ends[1], &status) ||
	    bind(ends[1], (struct sockaddr *)&name,
		 offsetof(struct sockaddr_un, sun_path) + 1 + length))
		sim_die("cannot make a file: %s", strerror(errno));
	open->file = (struct sim_file){ server.last_file_id, ends[0], call->pid, minor,
					call->device,	     ops,     data };
	open->inode = status.st_ino;
	sim_push(&server.files, open);
	call->reply_fd = ends[1];
	call->reply.fd_use = SIM_FD_RESULT;
	call->reply.is_cloexec = true;
	return &open->file;
}

void
sim_return_fd_in(struct sim_call *call, const void *member)
{
	call->reply.fd_use = SIM_FD_ARGUMENT;
	call->reply.fd_offset = (const uint8_t *)member - call->reply.argument;
}

struct sim_file *
sim_file_find(uint32_t id)
{
	array_for_each(open, &server.files) {
		if ((*open)->file.id == id)
			return &(*open)->file;
	}
	return NULL;
}

size_t
sim_file_count_nodes(const struct sim_device *device)
{
	size_t count = 0;

	array_for_each(open, &server.files)
		count += (*open)->file.device == device && (*open)->file.minor >= 0;
	return count;
}

struct sim_file *
sim_file_from_fd(const struct sim_call *call, int fd)
{
	char path[64];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", call->pid, fd);
	if (stat(path, &status) || !S_ISSOCK(status.st_mode))
		return NULL;
	array_for_each(open, &server.files) {
		if ((*open)->inode == status.st_ino)
			return &(*open)->file;
	}
	return NULL;
}

int64_t
sim_block_until(struct sim_call *call, uint64_t deadline_ns)
{
	call->deadline_ns = deadline_ns;
	return call->device->gpu.now_ns >= deadline_ns ? -ETIME : SIM_BLOCK;
}

static int64_t
dispatch(struct sim_call *call)
{
	if (call->request.operation == SIM_OPEN)
		return sim_drm_open(call);
	if (call->request.operation == SIM_IDENTIFY || call->request.operation == SIM_FDINFO)
		return sim_drm_inspect(call);
	if (call->request.operation == SIM_MODULES)
		return sim_drm_list_modules(call);
	if (call->request.operation >= SIM_OPEN_PATH)
		return sim_privileged_call(call);
	call->file = sim_file_find(call->request.file);
	if (!call->file)
		return -EBADF;
	call->device = call->file->device;

	const struct sim_file_ops *ops = call->file->ops;
	if (call->request.operation == SIM_MMAP)
		return ops->mmap ? ops->mmap(call) : -ENODEV;
	if (call->request.operation == SIM_SEEK)
		return ops->seek ? ops->seek(call) : -ESPIPE;
	if (call->sim->interruptions) {
		call->sim->interruptions--;
		return -EINTR;
	}
	if (call->request.operation == SIM_READ)
		return ops->read ? ops->read(call) : -EINVAL;
	return ops->ioctl ? ops->ioctl(call) : -ENOTTY;
}

static void
attempt(struct connection *connection)
{
	struct sim_call *call = &connection->call;

	call->reply = (struct sim_reply){ 0 };
	call->reply_fd = -1;
	memcpy(call->reply.argument, call->request.argument, sizeof(call->reply.argument));
	call->reply.result = dispatch(call);
	connection->is_blocked = call->reply.result == SIM_BLOCK;
	if (connection->is_blocked)
		return;

	struct sim_file *file = call->file;
	if (file && file->has_token && !file->ops->is_readable(file)) {
		file->has_token = false;
		call->reply.tokens = 1;
	}
	pq_message_send(connection->socket, &call->reply, sizeof(call->reply), call->reply_fd);
	if (call->reply_fd >= 0)
		close(call->reply_fd);
}

/* Returns false when the other end has gone. */
static bool
receive(struct sim *sim, struct connection *connection)
{
	struct sim_call *call = &connection->call;
	char line[256] = "";

	if (connection->is_control) {
		if (recv(connection->socket, line, sizeof(line) - 1, 0) <= 0)
			return false;

		const char *answer = sim_control(sim, line);
		if (sim->ledger)
			fflush(sim->ledger);
		answer = answer ? answer : "ok";
		return send(connection->socket, answer, strlen(answer), MSG_NOSIGNAL) > 0;
	}
	if (recv(connection->socket, &call->request, sizeof(call->request), 0) !=
	    sizeof(call->request))
		return false;
	call->file = NULL;
	call->started_ns = sim->devices.items[0]->gpu.now_ns;
	attempt(connection);
	return true;
}

static void
accept_connection(struct sim *sim, bool is_control)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	int socket = accept4(server.listeners[is_control], NULL, NULL, SOCK_CLOEXEC);
	if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		sim_die("cannot accept a connection: %s", strerror(errno));

	struct connection *connection = sim_alloc(sizeof(*connection));
	connection->socket = socket;
	connection->is_control = is_control;
	connection->call = (struct sim_call){ .sim = sim, .pid = peer.pid };
	sim_push(&server.connections, connection);
}

static void
run_devices(struct sim *sim)
{
	uint64_t now_ns = sim_now(sim);

	array_for_each(device, &sim->devices)
		sim_device_run_until(*device, now_ns);
}

/* Wakes whoever has been waiting. Returns when to look again. */
static uint64_t
notify(struct sim *sim)
{
	uint64_t next_ns = SIM_NEVER;
	bool has_waiter = false, has_work = false, is_watched = false;

	array_for_each(open, &server.files) {
		struct sim_file *file = &(*open)->file;

		if (!file->has_token && file->ops->is_readable && file->ops->is_readable(file))
			file->has_token =
				send(file->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
	}
	array_for_each(connection, &server.connections) {
		if ((*connection)->is_blocked)
			attempt(*connection);
		if ((*connection)->is_blocked) {
			next_ns = MIN(next_ns, (*connection)->call.deadline_ns);
			has_waiter = true;
		}
	}
	array_for_each(device, &sim->devices) {
		sim_device_show_registers(*device);
		is_watched |= (*device)->forcewake_count != 0;
		next_ns = MIN(next_ns, sim_device_next_event_ns(*device));
		has_work |= sim_gpu_next_command_ns(&(*device)->gpu) != SIM_NEVER;
	}

	uint64_t now_ns = sim_now(sim);
	if (sim->skips_waits && has_waiter && has_work) {
		sim_advance(sim, next_ns > now_ns ? next_ns - now_ns : 0);
		return 0;
	}
	return MAX(is_watched ? 0 : next_ns, now_ns + SHORTEST_SLEEP_NS);
}

/* Files come last: a close() that came before a call must be seen when the call is. */
static void
sleep_until(struct sim *sim, int stop_fd, uint64_t wake_ns)
{
	uint64_t now_ns = sim_now(sim);
	uint64_t ns = wake_ns > now_ns ? MIN(wake_ns - now_ns, NS_PER_S) : 0;
	const struct timespec timeout = { ns / NS_PER_S, ns % NS_PER_S };

	server.polled.count = 0;
	sim_push(&server.polled, (struct pollfd){ stop_fd, POLLIN });
	sim_push(&server.polled, (struct pollfd){ server.listeners[0], POLLIN });
	sim_push(&server.polled, (struct pollfd){ server.listeners[1], POLLIN });
	array_for_each(connection, &server.connections)
		sim_push(&server.polled, (struct pollfd){ (*connection)->socket, POLLIN });
	array_for_each(open, &server.files)
		sim_push(&server.polled, (struct pollfd){ (*open)->file.socket, 0 });
	ppoll(server.polled.items, server.polled.count, &timeout, NULL);
}

static void
serve_events(struct sim *sim)
{
	const struct pollfd *listeners = server.polled.items + 1;
	const struct pollfd *connections = listeners + 2;
	const struct pollfd *files = connections + server.connections.count;

	for (size_t i = server.files.count; i--;) {
		struct open_file *open = server.files.items[i];

		if (!files[i].revents)
			continue;
		array_erase(&server.files, i, 1);
		open->file.ops->release(&open->file);
		close(open->file.socket);
		free(open);
	}
	for (size_t i = server.connections.count; i--;) {
		struct connection *connection = server.connections.items[i];

		if (!connections[i].revents || receive(sim, connection))
			continue;
		array_erase(&server.connections, i, 1);
		close(connection->socket);
		free(connection);
	}
	for (int i = 0; i < 2; i++) {
		if (listeners[i].revents)
			accept_connection(sim, i);
	}
}

void
sim_server_run(struct sim *sim, int stop_fd)
{
	do {
		sleep_until(sim, stop_fd, notify(sim));
		run_devices(sim);
		serve_events(sim);
	} while (!server.polled.items[0].revents);
}

void
sim_server_listen(struct sim *sim)
{
	for (int i = 0; i < 2; i++) {
		struct sockaddr_un address = { .sun_family = AF_UNIX };

		snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", sim->root,
			 i ? SIM_CONTROL_SOCKET : SIM_KERNEL_SOCKET);
		server.listeners[i] = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
		if (server.listeners[i] < 0 ||
		    bind(server.listeners[i], (struct sockaddr *)&address, sizeof(address)) ||
		    listen(server.listeners[i], SOMAXCONN))
			sim_die("cannot listen at %s: %s", address.sun_path, strerror(errno));
	}
}
