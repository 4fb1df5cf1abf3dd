#include "capture/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "perfquery/recording/definition.h"

#define FIRST_RING_BYTES (512u << 10)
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
	struct capture_writer writer;
	struct capture_last_calls last_calls; /* while there is no ring */
	uint64_t retry_ns;		      /* when to try again for a new ring */
	struct defined_set sets[4];
	unsigned int set_count;
};

static pthread_key_t key;
static bool has_key;
static _Thread_local struct thread this_thread;

static void
close_ring(void *unused)
{
	struct capture_writer *writer = &this_thread.writer;
	struct capture_ring *ring = writer->ring;

	if (!ring)
		return;
	this_thread.last_calls = ring->last_calls;
	atomic_store_explicit(&ring->is_closed, true, memory_order_release);
	munmap(ring, sizeof(*ring) + writer->mask + 1);
	*writer = (struct capture_writer){ .last_calls = &this_thread.last_calls };
}

/* Rings are not inherited. */
static void
forget_ring(void)
{
	this_thread = (struct thread){ .writer.last_calls = &this_thread.last_calls };
}

static void
watch_threads(void)
{
	has_key = !pthread_key_create(&key, close_ring) && !pthread_atfork(NULL, NULL, forget_ring);
}

/* Threads may outlive a layer that is unloaded. */
__attribute__((destructor)) static void
detach(void)
{
	if (has_key)
		pthread_key_delete(key);
}

bool
pq_spool_is_active(void)
{
	return capture_get_block();
}

/* Shared memory is a file too: growing it past `ulimit -f` would kill the program with SIGXFSZ. */
static uint32_t
get_most_ring_bytes(void)
{
	uint32_t size = CAPTURE_MAX_RING_BYTES;
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &limit);
	while (size && sizeof(struct capture_ring) + size > limit.rlim_cur)
		size /= 2;
	return size < CAPTURE_MIN_RING_BYTES ? 0 : size;
}

/* The memory is reserved first: a lack of it would otherwise kill the program with SIGBUS. */
static struct capture_ring *
create_ring(uint32_t size_bytes)
{
	size_t total = sizeof(struct capture_ring) + size_bytes;
	struct capture_ring *ring = MAP_FAILED;

	int fd = memfd_create("perfquery", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return NULL;
	if (!posix_fallocate(fd, 0, (off_t)total) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		ring = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring != MAP_FAILED) {
		madvise(ring, total, MADV_DONTFORK);
		ring->thread = capture_get_thread_id();
		if (capture_ask(&(struct capture_request){ CAPTURE_RING }, fd, NULL)) {
			munmap(ring, total);
			ring = MAP_FAILED;
		}
	}
	close(fd);
	return ring == MAP_FAILED ? NULL : ring;
}

/* The program must not wait for the recorder, so a full ring gives way to a larger one. */
static bool
replace_ring(struct thread *thread, uint32_t needed_bytes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct capture_block *block = capture_get_block();
	uint32_t size = thread->writer.ring ? 2 * (thread->writer.mask + 1) : FIRST_RING_BYTES;
	uint64_t now_ns = monotonic_ns();
	struct capture_ring *ring = NULL;

	if (now_ns < thread->retry_ns)
		return false;
	while (size < 2 * needed_bytes)
		size *= 2;

	uint32_t most = get_most_ring_bytes();
	if (needed_bytes > most)
		return false;
	size = MIN(size, most);
	pthread_once(&once, watch_threads);
	if (has_key &&
	    (int32_t)(block->created_kib - block->released_kib) < (int32_t)CAPTURE_MAX_MAPPED_KIB)
		ring = create_ring(size);
	if (!ring) {
		thread->retry_ns = now_ns + RETRY_NS;
		return false;
	}
	atomic_fetch_add(&block->created_kib, size >> 10);
	close_ring(NULL);
	ring->last_calls = thread->last_calls;
	thread->writer = (struct capture_writer){ ring, &ring->last_calls, size - 1, 0, size };
	pthread_setspecific(key, ring);
	return true;
}

static bool
find_room_in_ring(struct capture_writer *writer, uint32_t needed_bytes)
{
	uint32_t size = writer->mask + 1, offset = writer->head & writer->mask;
	uint32_t free_bytes = size - (writer->head - atomic_load_explicit(&writer->ring->tail,
									  memory_order_acquire));
	uint32_t to_end = size - offset;

	writer->room_bytes = MIN(free_bytes, to_end);
	if (to_end < needed_bytes && free_bytes >= to_end + needed_bytes) {
		*(struct capture_ring_entry *)(writer->ring->data + offset) =
			(struct capture_ring_entry){ 0,
						     to_end - sizeof(struct capture_ring_entry) };
		writer->head += to_end;
		writer->room_bytes = free_bytes - to_end;
	}
	return writer->room_bytes >= needed_bytes;
}

bool
capture_writer_make_room(size_t size_bytes, uint32_t needed_bytes)
{
	struct capture_block *block = capture_get_block();
	struct capture_writer *writer = &this_thread.writer;

	if (!block)
		return false;

	int saved = errno;
	bool has_room = size_bytes <= CAPTURE_MAX_RECORD_BYTES &&
			((writer->ring && find_room_in_ring(writer, needed_bytes)) ||
			 replace_ring(&this_thread, needed_bytes));
	if (!has_room && block->lost_count < UINT32_MAX / 2)
		atomic_fetch_add(&block->lost_count, 1);
	errno = saved;
	return has_room;
}

struct capture_writer *
capture_writer_get(void)
{
	if (!this_thread.writer.last_calls)
		this_thread.writer.last_calls = &this_thread.last_calls;
	return &this_thread.writer;
}

void *
pq_spool_reserve(uint32_t type, size_t size_bytes)
{
	return capture_writer_reserve(&this_thread.writer, type, size_bytes);
}

void
pq_spool_commit(void)
{
	capture_writer_commit(&this_thread.writer);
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
