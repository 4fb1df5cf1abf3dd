/* The recorder's end of the spool. It trusts nothing in the rings: the program can write them. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfquery/recording/ring.h"

#define REAP_PERIOD_NS (NS_PER_S / 4)
#define MAX_UNREADY_NS (60 * NS_PER_S)
#define MAX_NEW_RINGS 65536

struct source {
	uint32_t number;
	uint64_t seen_ns;
	struct pq_ring *ring; /* NULL until its thread has set it up */
	uint32_t size_bytes;
};

struct pq_spool {
	struct pq_context *context;
	char folder[PATH_MAX];
	DIR *directory;
	int control_fd;
	struct pq_spool_control *control;
	uint32_t ring_count;
	uint32_t pid_namespace;
	uint64_t reaped_ns;
	ARRAY_OF(struct source) sources; /* by number, so a thread's rings are in order */
};

static int
make_folder(struct pq_spool *spool)
{
	const char *parents[] = { "/dev/shm", getenv("TMPDIR"), "/tmp" };

	for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
		if (!parents[i] || parents[i][0] != '/')
			continue;
		snprintf(spool->folder, sizeof(spool->folder), "%s/perfquery-XXXXXX", parents[i]);
		if (mkdtemp(spool->folder)) {
			spool->directory = opendir(spool->folder);
			break;
		}
	}
	return spool->directory ? 0 : -errno;
}

static int
make_control(struct pq_spool *spool)
{
	spool->control_fd = openat(dirfd(spool->directory), PQ_SPOOL_CONTROL_FILE,
				   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (spool->control_fd < 0 || flock(spool->control_fd, LOCK_EX))
		return -errno;

	int error = posix_fallocate(spool->control_fd, 0, sizeof(*spool->control));
	if (error)
		return -error;

	void *map = mmap(NULL, sizeof(*spool->control), PROT_READ | PROT_WRITE, MAP_SHARED,
			 spool->control_fd, 0);
	if (map == MAP_FAILED)
		return -errno;
	spool->control = map;
	return 0;
}

int
pq_spool_create(struct pq_context *context, struct pq_spool **out)
{
	struct pq_spool *spool = calloc(1, sizeof(*spool));

	if (!spool)
		return pq_fail_memory(context);
	spool->context = context;
	spool->control_fd = -1;
	spool->pid_namespace = pq_spool_get_pid_namespace();

	int ret = make_folder(spool);
	if (!ret)
		ret = make_control(spool);
	if (ret) {
		pq_log(context, PQ_LOG_ERROR,
		       "cannot make the folder %s, through which the command sends its records: %s",
		       spool->folder, strerror(-ret));
		pq_spool_destroy(spool);
		return ret;
	}
	*out = spool;
	return 0;
}

const char *
pq_spool_get_folder(const struct pq_spool *spool)
{
	return spool->folder;
}

uint32_t
pq_spool_get_lost_count(const struct pq_spool *spool)
{
	return spool->control->lost_count;
}

/* Its name is removed at once, so that its memory goes with the last process that maps it. */
static void
map_ring(struct pq_spool *spool, struct source *source)
{
	struct pq_ring *ring = MAP_FAILED;
	struct stat status;
	char name[16];

	snprintf(name, sizeof(name), "%u", source->number);

	int fd = openat(dirfd(spool->directory), name, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	if (fd < 0)
		return;
	if (!fstat(fd, &status) && status.st_size > (off_t)sizeof(*ring) &&
	    status.st_size < INT32_MAX)
		ring = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (ring == MAP_FAILED)
		return;

	uint32_t size = (uint32_t)(status.st_size - sizeof(*ring));
	if (atomic_load_explicit(&ring->state, memory_order_acquire) == PQ_RING_UNREADY ||
	    ring->size_bytes != size || size % 8 || (size & (size - 1))) {
		munmap(ring, status.st_size);
		return;
	}
	source->ring = ring;
	source->size_bytes = size;
	unlinkat(dirfd(spool->directory), name, 0);
}

static int
drain_ring(struct pq_spool *spool, const struct source *source,
	   int (*visit)(void *user, const struct pq_record *record), void *user)
{
	struct pq_ring *ring = source->ring;
	uint32_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
	uint32_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
	struct pq_record record = { .pid = ring->pid, .tid = ring->tid };
	int ret = 0;

	while (!ret && tail != head) {
		uint32_t offset = tail & (source->size_bytes - 1) & ~7u;
		struct pq_ring_entry entry = *(struct pq_ring_entry *)(ring->data + offset);
		uint64_t size = sizeof(entry) + ALIGN_UP((uint64_t)entry.size_bytes, 8);

		if (size > source->size_bytes - offset || size > head - tail ||
		    head - tail > source->size_bytes) {
			atomic_fetch_add(&spool->control->lost_count, 1);
			tail = head;
			break;
		}
		record.type = entry.type;
		record.size_bytes = entry.size_bytes;
		record.data = ring->data + offset + sizeof(entry);
		ret = entry.type ? visit(user, &record) : 0;
		tail += size;
	}
	atomic_store_explicit(&ring->tail, tail, memory_order_release);
	return ret;
}

static bool
has_ended(const struct pq_spool *spool, const struct pq_ring *ring, bool may_ask)
{
	if (atomic_load_explicit(&ring->state, memory_order_acquire) == PQ_RING_CLOSED)
		return true;
	return may_ask && ring->pid_namespace && ring->pid_namespace == spool->pid_namespace &&
	       kill((pid_t)ring->pid, 0) && errno == ESRCH;
}

static void
release(struct pq_spool *spool, const struct source *source)
{
	if (!source->ring)
		return;
	munmap(source->ring, sizeof(*source->ring) + source->size_bytes);
	atomic_fetch_sub(&spool->control->mapped_kib, source->size_bytes >> 10);
}

int
pq_spool_drain(struct pq_spool *spool, int (*visit)(void *user, const struct pq_record *record),
	       void *user)
{
	uint32_t ring_count = spool->control->ring_count;
	uint64_t now_ns = monotonic_ns();
	bool reaps = now_ns - spool->reaped_ns > REAP_PERIOD_NS;
	int ret = 0;

	if (reaps)
		spool->reaped_ns = now_ns;
	if (ring_count - spool->ring_count > MAX_NEW_RINGS)
		return pq_fail(spool->context, -EPROTO, "the command has overwritten the spool");
	for (; spool->ring_count != ring_count; spool->ring_count++) {
		if (!array_push(&spool->sources, (struct source){ spool->ring_count, now_ns }))
			return pq_fail_memory(spool->context);
	}
	for (size_t i = 0; !ret && i < spool->sources.count;) {
		struct source *source = &spool->sources.items[i];

		if (!source->ring)
			map_ring(spool, source);

		/* Asked first: a ring that had ended is empty after the drain. */
		bool is_done = source->ring ? has_ended(spool, source->ring, reaps)
					    : now_ns - source->seen_ns > MAX_UNREADY_NS;
		if (source->ring)
			ret = drain_ring(spool, source, visit, user);
		if (is_done && !ret) {
			release(spool, source);
			array_erase(&spool->sources, i, 1);
		} else {
			i++;
		}
	}
	return ret;
}

void
pq_spool_destroy(struct pq_spool *spool)
{
	if (!spool)
		return;
	array_for_each(source, &spool->sources)
		release(spool, source);
	if (spool->control)
		munmap(spool->control, sizeof(*spool->control));
	if (spool->control_fd >= 0)
		close(spool->control_fd);
	if (spool->directory) {
		for (const struct dirent *entry; (entry = readdir(spool->directory));)
			unlinkat(dirfd(spool->directory), entry->d_name, 0);
		closedir(spool->directory);
		rmdir(spool->folder);
	}
	free(spool->sources.items);
	free(spool);
}
