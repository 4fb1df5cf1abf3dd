/* The recorded program's end of the spool. It has globals, so it is not in libperfquery. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfquery/recording/definition.h"
#include "perfquery/recording/ring.h"

#define FIRST_RING_BYTES (512u << 10)
#define MAX_RING_BYTES (32u << 20)
#define MAX_RECORD_BYTES (8u << 20)
#define MAX_MAPPED_KIB (512u << 10)
#define RETRY_NS (100 * NS_PER_MS)

/* An address alone could be that of an earlier set, since freed. */
struct defined_set {
	const struct pq_metric_set *set;
	const char *name;
	size_t node_count;
	uint32_t pci_id;
	uint64_t id;
};

struct thread {
	struct pq_ring *ring;
	uint32_t mask;
	uint32_t head;	     /* after the record that was last reserved */
	uint32_t room_bytes; /* known to be free from there on, in one piece */
	uint64_t retry_ns;   /* when to try again for a new ring */
	struct defined_set sets[4];
	unsigned int set_count;
};

static struct {
	pthread_once_t once;
	char folder[PATH_MAX - 32];
	struct pq_spool_control *control;
	pthread_key_t key;
} spool = { PTHREAD_ONCE_INIT };

static _Thread_local struct thread this_thread;

uint32_t
pq_spool_get_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : (uint32_t)status.st_ino;
}

static int
open_in_folder(const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", spool.folder, name);
	return open(path, flags | O_RDWR | O_CLOEXEC, 0600);
}

static void
close_ring(void *unused)
{
	struct pq_ring *ring = this_thread.ring;

	if (!ring)
		return;
	atomic_store_explicit(&ring->state, PQ_RING_CLOSED, memory_order_release);
	munmap(ring, sizeof(*ring) + this_thread.mask + 1);
	this_thread.ring = NULL;
	this_thread.room_bytes = 0;
}

/* Rings are not inherited. */
static void
forget_ring(void)
{
	this_thread = (struct thread){ 0 };
}

static void
attach(void)
{
	const char *folder = secure_getenv(PQ_SPOOL_VARIABLE);
	int saved = errno;

	if (!folder || strlen(folder) >= sizeof(spool.folder))
		return;
	stpcpy(spool.folder, folder);

	int fd = open_in_folder(PQ_SPOOL_CONTROL_FILE, 0);
	if (fd >= 0) {
		void *map = mmap(NULL, sizeof(*spool.control), PROT_READ | PROT_WRITE, MAP_SHARED,
				 fd, 0);

		close(fd);
		if (map != MAP_FAILED && !pthread_key_create(&spool.key, close_ring) &&
		    !pthread_atfork(NULL, NULL, forget_ring))
			spool.control = map;
	}
	errno = saved;
}

/* Threads may outlive a layer that is unloaded. */
__attribute__((destructor)) static void
detach(void)
{
	if (spool.control)
		pthread_key_delete(spool.key);
}

bool
pq_spool_is_active(void)
{
	pthread_once(&spool.once, attach);
	return spool.control != NULL;
}

static bool
is_recorder_alive(void)
{
	int fd = open_in_folder(PQ_SPOOL_CONTROL_FILE, 0);

	if (fd < 0)
		return false;

	bool is_locked = flock(fd, LOCK_SH | LOCK_NB) != 0;
	close(fd);
	return is_locked;
}

/* The space is reserved first: a full file system would otherwise kill the program with SIGBUS. */
static struct pq_ring *
create_ring(uint32_t size_bytes)
{
	size_t total = sizeof(struct pq_ring) + size_bytes;
	struct pq_ring *ring = MAP_FAILED;
	char name[16];

	snprintf(name, sizeof(name), "%u", atomic_fetch_add(&spool.control->ring_count, 1));

	int fd = open_in_folder(name, O_CREAT | O_EXCL);
	if (fd < 0)
		return NULL;
	if (!posix_fallocate(fd, 0, (off_t)total))
		ring = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (ring == MAP_FAILED)
		return NULL;
	madvise(ring, total, MADV_DONTFORK);
	atomic_fetch_add(&spool.control->mapped_kib, size_bytes >> 10);
	ring->size_bytes = size_bytes;
	ring->pid = getpid();
	ring->tid = gettid();
	ring->pid_namespace = pq_spool_get_pid_namespace();
	atomic_store_explicit(&ring->state, PQ_RING_OPEN, memory_order_release);
	return ring;
}

/* The program must not wait for the recorder, so a full ring gives way to a larger one. */
static bool
replace_ring(struct thread *thread, uint32_t needed_bytes)
{
	uint32_t size =
		thread->ring ? MIN(2 * (thread->mask + 1), MAX_RING_BYTES) : FIRST_RING_BYTES;
	uint64_t now_ns = monotonic_ns();
	struct pq_ring *ring = NULL;

	if (now_ns < thread->retry_ns)
		return false;
	while (size < 2 * needed_bytes)
		size *= 2;
	if (spool.control->mapped_kib < MAX_MAPPED_KIB && is_recorder_alive())
		ring = create_ring(size);
	if (!ring) {
		thread->retry_ns = now_ns + RETRY_NS;
		return false;
	}
	close_ring(NULL);
	thread->ring = ring;
	thread->mask = size - 1;
	thread->head = 0;
	thread->room_bytes = size;
	pthread_setspecific(spool.key, ring);
	return true;
}

static bool
find_room_in_ring(struct thread *thread, uint32_t needed_bytes)
{
	uint32_t size = thread->mask + 1, offset = thread->head & thread->mask;
	uint32_t free_bytes = size - (thread->head - atomic_load_explicit(&thread->ring->tail,
									  memory_order_acquire));
	uint32_t to_end = size - offset;

	thread->room_bytes = MIN(free_bytes, to_end);
	if (to_end < needed_bytes && free_bytes >= to_end + needed_bytes) {
		*(struct pq_ring_entry *)(thread->ring->data + offset) =
			(struct pq_ring_entry){ 0, to_end - sizeof(struct pq_ring_entry) };
		thread->head += to_end;
		thread->room_bytes = free_bytes - to_end;
	}
	return thread->room_bytes >= needed_bytes;
}

__attribute__((noinline)) static bool
make_room(struct thread *thread, size_t size_bytes, uint32_t needed_bytes)
{
	if (!pq_spool_is_active())
		return false;

	int saved = errno;
	bool has_room = size_bytes <= MAX_RECORD_BYTES &&
			((thread->ring && find_room_in_ring(thread, needed_bytes)) ||
			 replace_ring(thread, needed_bytes));
	if (!has_room && spool.control->lost_count < UINT32_MAX / 2)
		atomic_fetch_add(&spool.control->lost_count, 1);
	errno = saved;
	return has_room;
}

void *
pq_spool_reserve(uint32_t type, size_t size_bytes)
{
	struct thread *thread = &this_thread;
	uint32_t needed = sizeof(struct pq_ring_entry) + ALIGN_UP(size_bytes, 8);

	if ((size_bytes > MAX_RECORD_BYTES || needed > thread->room_bytes) &&
	    !make_room(thread, size_bytes, needed))
		return NULL;

	struct pq_ring_entry *entry = (void *)(thread->ring->data + (thread->head & thread->mask));
	*entry = (struct pq_ring_entry){ type, size_bytes };
	thread->head += needed;
	thread->room_bytes -= needed;
	return entry + 1;
}

void
pq_spool_commit(void)
{
	atomic_store_explicit(&this_thread.ring->head, this_thread.head, memory_order_release);
}

bool
pq_spool_add(uint32_t type, const void *head, size_t head_bytes, const void *tail,
	     size_t tail_bytes)
{
	char *to = pq_spool_reserve(type, head_bytes + tail_bytes);

	if (!to)
		return false;
	if (head_bytes)
		memcpy(to, head, head_bytes);
	if (tail_bytes)
		memcpy(to + head_bytes, tail, tail_bytes);
	pq_spool_commit();
	return true;
}

void
pq_spool_add_fact(const char *name, const char *value)
{
	pq_spool_add(PQ_RECORD_FACT | PQ_RECORD_KEEP, name, strlen(name) + 1, value,
		     strlen(value) + 1);
}

void
pq_spool_add_flags(uint32_t flags)
{
	pq_spool_add(PQ_RECORD_FLAGS | PQ_RECORD_KEEP, &flags, sizeof(flags), NULL, 0);
}

uint64_t
pq_spool_define_set(const struct pq_metric_set *set)
{
	struct defined_set wanted = { set, set->info.name, set->linked.nodes.count,
				      set->catalog->sources.gpu.pci_id };
	struct thread *thread = &this_thread;
	size_t size;

	for (const struct defined_set *known = thread->sets;
	     known < thread->sets + ARRAY_SIZE(thread->sets); known++) {
		if (known->set == set && known->name == wanted.name &&
		    known->node_count == wanted.node_count && known->pci_id == wanted.pci_id)
			return known->id;
	}

	uint64_t *data = pq_spool_is_active() ? pq_definition_encode(set, &size) : NULL;
	if (data && pq_spool_add(PQ_RECORD_SET | PQ_RECORD_KEEP, data, size, NULL, 0)) {
		wanted.id = *data;
		thread->sets[thread->set_count++ % ARRAY_SIZE(thread->sets)] = wanted;
	}
	free(data);
	return wanted.id;
}
