#include "recorder/spool.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "capture/targets.h"
#include "perfquery/procfs.h"
#include "perfquery/recording/writer.h"
#include "util/message.h"
#include "util/temporary.h"

#define REAP_PERIOD_NS (NS_PER_S / 4)
#define AT_SOCKET 1
#define FIRST_NAME "/socket"

static bool
make_block(struct spool *spool)
{
	unsigned long long secret[2];

	if (!pq_temporary_make_folder(TEMPORARY_SOCKETS, spool->folder, sizeof(spool->folder)) ||
	    getrandom(secret, sizeof(secret), 0) != sizeof(secret))
		return false;
	snprintf(spool->path, sizeof(spool->path), "%s/%016llx%016llx", spool->folder, secret[0],
		 secret[1]);
	spool->block_fd = open(spool->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return spool->block_fd >= 0 && !fchmod(spool->block_fd, 0666) &&
	       !fcntl(spool->block_fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
}

/* /proc/net/unix tells everyone the name under which a socket was bound. */
static bool
make_socket(struct spool *spool)
{
	struct sockaddr_un first = { AF_UNIX }, secret = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	spool->polled[AT_SOCKET] = (struct pollfd){ fd, POLLIN };
	if (strlen(spool->path) + sizeof(CAPTURE_SOCKET_SUFFIX) >= sizeof(secret.sun_path)) {
		errno = ENAMETOOLONG;
		return false;
	}
	stpcpy(stpcpy(first.sun_path, spool->folder), FIRST_NAME);
	stpcpy(stpcpy(secret.sun_path, spool->path), CAPTURE_SOCKET_SUFFIX);
	return fd >= 0 && !bind(fd, (struct sockaddr *)&first, sizeof(first)) &&
	       !rename(first.sun_path, secret.sun_path) && !chmod(secret.sun_path, 0666) &&
	       !listen(fd, SOMAXCONN);
}

int
spool_open(struct spool *spool)
{
	spool->block_fd = spool->polled[AT_SOCKET].fd = -1;
	spool->polled_count = AT_SOCKET + 1;
	if (make_block(spool) && make_socket(spool) && !chmod(spool->folder, 0711))
		return 0;

	int ret = -errno;
	return pq_fail(spool->reader.context, ret,
		       "cannot make the folder %s, through which the command sends its records: %s",
		       spool->folder, strerror(-ret));
}

static bool
write_at(const struct spool *spool, size_t offset, const void *data, size_t size_bytes)
{
	return lseek(spool->block_fd, (off_t)offset, SEEK_SET) >= 0 &&
	       !pq_write_all(spool->block_fd, data, size_bytes);
}

#define WRITE_WORD(spool, name, value)                                                             \
	write_at(spool, offsetof(struct capture_block, name), &(uint32_t){ value },                \
		 sizeof(uint32_t))

int
spool_publish(struct spool *spool, struct capture_settings *settings,
	      const char *const texts[CAPTURE_TEXT_COUNT])
{
	size_t offset = sizeof(struct capture_block);
	bool is_written = true;

	settings->version = CAPTURE_VERSION;
	settings->pid_namespace = pq_procfs_get_pid_namespace();
	for (size_t i = 0; is_written && i < CAPTURE_TEXT_COUNT; i++) {
		const char *text = texts[i] ? texts[i] : "";

		settings->text_offsets[i] = offset;
		is_written = write_at(spool, offset, text, strlen(text) + 1);
		offset += strlen(text) + 1;
	}
	if (is_written && spool->has_targets) {
		static const struct capture_target none[PQ_EXPERIMENT_MAX_TARGETS];

		settings->targets_offset = ALIGN_UP(offset, 8);
		is_written = write_at(spool, settings->targets_offset, none, sizeof(none));
	}
	if (is_written && write_at(spool, 0, settings, sizeof(*settings)) &&
	    WRITE_WORD(spool, is_listening, true))
		return 0;

	int ret = -errno;
	return pq_fail(spool->reader.context, ret, "cannot write in %s: %s", spool->folder,
		       strerror(-ret));
}

void
spool_stop_listening(const struct spool *spool)
{
	if (spool->polled_count)
		WRITE_WORD(spool, is_listening, false);
}

void
spool_set_paused(const struct spool *spool, bool is_paused)
{
	if (spool->polled_count)
		WRITE_WORD(spool, is_paused, is_paused);
}

uint32_t
spool_get_lost_count(const struct spool *spool)
{
	uint32_t count = 0;

	if (spool->polled_count && pread(spool->block_fd, &count, sizeof(count),
					 offsetof(struct capture_block, lost_count)) < 0)
		count = 1;
	return count;
}

/* Any other memory could be taken from under us, and reading it would then raise SIGBUS. */
static bool
add_ring(struct spool *spool, pid_t pid, int fd)
{
	struct statfs kind;
	struct stat status;
	int seals = fcntl(fd, F_GET_SEALS);

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &kind) ||
	    kind.f_type != TMPFS_MAGIC || fstat(fd, &status))
		return false;

	uint64_t size = (uint64_t)status.st_size - sizeof(struct capture_ring);
	if (size < CAPTURE_MIN_RING_BYTES || size > CAPTURE_MAX_RING_BYTES || (size & (size - 1)) ||
	    spool->mapped_kib > 2 * CAPTURE_MAX_MAPPED_KIB || !array_reserve(&spool->rings, 1))
		return false;

	void *memory = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return false;
	spool->mapped_kib += size >> 10;
	return array_push(&spool->rings, (struct ring){ memory, size, .process = pid });
}

/* False if the request has not come yet. */
static bool
serve_connection(struct spool *spool, int connection)
{
	struct capture_request request;
	struct ucred peer;
	int fd, ret = pq_message_receive(connection, &request, sizeof(request), &fd, 0);

	if (ret == -EAGAIN)
		return false;
	if (!ret &&
	    !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) })) {
		request.set_name[sizeof(request.set_name) - 1] = '\0';
		request.set_uuid[sizeof(request.set_uuid) - 1] = '\0';
		if (request.kind == CAPTURE_RING)
			spool->reader.refused_count += !add_ring(spool, peer.pid, fd);
		else
			spool->answer(spool->reader.user, connection, peer.pid, &request, fd);
	}
	if (fd >= 0)
		close(fd);
	close(connection);
	return true;
}

/* All are accepted before any is read: a thread's earlier ring is then never behind its later. */
static bool
serve_some(struct spool *spool)
{
	size_t kept = AT_SOCKET + 1;

	for (int fd; spool->polled_count < ARRAY_SIZE(spool->polled) &&
		     (fd = accept4(spool->polled[AT_SOCKET].fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
		spool->polled[spool->polled_count++] = (struct pollfd){ fd, POLLIN };

	bool was_full = spool->polled_count == ARRAY_SIZE(spool->polled);
	for (size_t i = kept; i < spool->polled_count; i++) {
		if (!serve_connection(spool, spool->polled[i].fd))
			spool->polled[kept++] = spool->polled[i];
	}
	spool->polled_count = kept;
	/* Silent ones must not lock the others out. */
	if (kept == ARRAY_SIZE(spool->polled)) {
		close(spool->polled[--spool->polled_count].fd);
		spool->reader.refused_count++;
	}
	return was_full;
}

void
spool_serve(struct spool *spool)
{
	for (size_t round = 0; round <= SOMAXCONN / SPOOL_MAX_CONNECTIONS; round++) {
		if (!spool->polled_count || !serve_some(spool))
			break;
	}
}

static void
release(struct spool *spool, const struct ring *ring)
{
	munmap(ring->memory, sizeof(*ring->memory) + ring->size_bytes);
	spool->mapped_kib -= ring->size_bytes >> 10;
	spool->released_kib += ring->size_bytes >> 10;
}

void
spool_drain(struct spool *spool)
{
	uint64_t now_ns = monotonic_ns();
	bool reaps = now_ns - spool->reaped_ns > REAP_PERIOD_NS;
	size_t kept = 0;

	if (reaps)
		spool->reaped_ns = now_ns;
	spool_serve(spool);
	array_for_each(ring, &spool->rings) {
		/* Asked first: a ring that had ended is empty after the drain. */
		bool is_closed =
			atomic_load_explicit(&ring->memory->is_closed, memory_order_acquire);
		bool is_gone = reaps && pq_process_is_gone((pid_t)ring->process);

		ring_drain(ring, &spool->reader);
		spool->watch(spool->reader.user, ring, is_gone);
		if (is_closed || is_gone)
			release(spool, ring);
		else
			spool->rings.items[kept++] = *ring;
	}
	if (kept != spool->rings.count)
		WRITE_WORD(spool, released_kib, spool->released_kib);
	spool->rings.count = kept;
}

void
spool_remove(const struct spool *spool)
{
	char path[PATH_MAX + sizeof(CAPTURE_SOCKET_SUFFIX)];

	if (!spool->path[0])
		return;
	stpcpy(stpcpy(path, spool->path), CAPTURE_SOCKET_SUFFIX);
	unlink(path);
	unlink(spool->path);
	rmdir(spool->folder);
}

void
spool_close(struct spool *spool)
{
	if (!spool->polled_count)
		return;
	spool_stop_listening(spool);
	spool_remove(spool);
	array_for_each(ring, &spool->rings)
		release(spool, ring);
	for (size_t i = AT_SOCKET; i < spool->polled_count; i++) {
		if (spool->polled[i].fd >= 0)
			close(spool->polled[i].fd);
	}
	if (spool->block_fd >= 0)
		close(spool->block_fd);
	free(spool->rings.items);
	free(spool->reader.copy.items);
}
