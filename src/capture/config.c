#include "capture/config.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "perfquery/procfs.h"
#include "util/message.h"

#define PATIENCE_MS 5000

static struct {
	pthread_once_t once;
	struct capture_block *block;
	struct sockaddr_un address;
	char path[sizeof(((struct sockaddr_un *)0)->sun_path) - sizeof(CAPTURE_SOCKET_SUFFIX)];
	_Atomic uint64_t ids; /* getpid() in the high half, and the recorder's for it in the low */
	_Atomic bool is_foreign;
} recorder = { PTHREAD_ONCE_INIT };

static _Thread_local struct {
	uint32_t process, id;
} this_thread;

int
capture_ask(const struct capture_request *request, int fd, int *answer_fd)
{
	int saved = errno;
	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int32_t answer = 0;
	int ret = connection < 0 || connect(connection, (struct sockaddr *)&recorder.address,
					    sizeof(recorder.address))
			  ? -errno
			  : pq_message_send(connection, request, sizeof(*request), fd);

	if (!ret && answer_fd)
		ret = pq_message_receive(connection, &answer, sizeof(answer), answer_fd,
					 PATIENCE_MS);
	if (connection >= 0)
		close(connection);
	errno = saved;
	return ret ? ret : answer;
}

/* The first process of a new namespace can have its parent's pid. */
static void
forget_ids(void)
{
	recorder.ids = 0;
}

static struct capture_block *
map_block(const char *path)
{
	struct capture_block *block = MAP_FAILED;
	struct stat status;

	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && status.st_size > (off_t)sizeof(*block))
		block = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (block != MAP_FAILED && block->settings.version == CAPTURE_VERSION)
		return block;
	if (block != MAP_FAILED)
		munmap(block, status.st_size);
	return NULL;
}

static void
attach(void)
{
	const char *path = secure_getenv(CAPTURE_VARIABLE);
	int saved = errno;

	if (!path || strlen(path) >= sizeof(recorder.path))
		return;
	stpcpy(recorder.path, path);
	recorder.address.sun_family = AF_UNIX;
	stpcpy(stpcpy(recorder.address.sun_path, path), CAPTURE_SOCKET_SUFFIX);
	recorder.block = map_block(path);
	if (recorder.block) {
		pthread_atfork(NULL, NULL, forget_ids);
		capture_ask(&(struct capture_request){ CAPTURE_HELLO }, -1, NULL);
	}
	errno = saved;
}

struct capture_block *
capture_get_block(void)
{
	pthread_once(&recorder.once, attach);
	return recorder.block;
}

/* Before the program can change its environment, or enter a sandbox. */
__attribute__((constructor)) static void
attach_early(void)
{
	capture_get_block();
}

bool
capture_wants(uint32_t flags)
{
	return capture_get_block() && (recorder.block->settings.flags & flags);
}

/* A process that has since entered a sandbox cannot see the lock, and learns a moment later. */
bool
capture_is_heard(void)
{
	struct flock lock = { .l_type = F_WRLCK };
	int saved = errno;

	if (!capture_get_block() || !recorder.block->is_listening)
		return false;

	int fd = open(recorder.path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		fcntl(fd, F_GETLK, &lock);
		close(fd);
	}
	errno = saved;
	return lock.l_type != F_UNLCK && recorder.block->is_listening;
}

const char *
capture_get_text(enum capture_text text)
{
	const struct capture_block *block = capture_get_block();

	return block ? (const char *)block + block->settings.text_offsets[text] : "";
}

const char *
capture_get_path(void)
{
	return recorder.path;
}

static uint32_t
make_id(void)
{
	return CAPTURE_FIRST_OWN_ID + atomic_fetch_add(&recorder.block->id_count, 1);
}

static uint32_t
find_process_id(uint32_t pid)
{
	int saved = errno, unused;
	uint32_t namespace = pq_procfs_get_pid_namespace();

	errno = saved;
	recorder.is_foreign = !namespace || namespace != recorder.block->settings.pid_namespace;
	if (!recorder.is_foreign)
		return pid;

	int answer = capture_ask(&(struct capture_request){ CAPTURE_WHO }, -1, &unused);
	return answer > 0 ? (uint32_t)answer : make_id();
}

uint32_t
capture_get_process_id(void)
{
	uint64_t pid = (uint32_t)getpid(), ids = recorder.ids;

	if (ids >> 32 == pid || !capture_get_block())
		return ids ? (uint32_t)ids : pid;
	/* Of two threads that ask at once, the first to get an answer is right. */
	atomic_compare_exchange_strong(&recorder.ids, &ids, pid << 32 | find_process_id(pid));
	return (uint32_t)recorder.ids;
}

uint32_t
capture_get_thread_id(void)
{
	uint32_t process = capture_get_process_id();

	if (this_thread.process != process) {
		this_thread.process = process;
		this_thread.id = !recorder.is_foreign	? (uint32_t)gettid()
				 : gettid() == getpid() ? process
							: make_id();
	}
	return this_thread.id;
}
