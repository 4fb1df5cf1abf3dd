/* Makes the threads' queues, and hands them out. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "perfquery/telemetry/telemetry.h"

/* The first queue holds a ring of frames whatever the names are, and the others if they are short.
 */
#define MOST_SCOPE_BYTES (sizeof(struct pq_event) + PQ_END_EVENT_BYTES)
#define USUAL_SCOPE_BYTES 32
#define LEAST_QUEUE_BYTES (256u << 10)
#define MOST_OTHER_QUEUE_BYTES (16u << 20)

#define PAGE_BYTES 4096
#define POPULATED_AHEAD_BYTES (256u << 10)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

int
pq_queues_create(struct pq_telemetry *telemetry)
{
	size_t count = telemetry->options.max_threads;
	size_t scopes = PQ_FRAME_RING * telemetry->options.max_scopes;

	telemetry->queues = aligned_alloc(PQ_CACHE_LINE_BYTES, count * sizeof(struct pq_queue));
	if (!telemetry->queues)
		return pq_fail_memory(telemetry->context);
	memset(telemetry->queues, 0, count * sizeof(struct pq_queue));
	for (size_t i = 0; i < count; i++) {
		size_t wanted = i ? MIN(scopes * USUAL_SCOPE_BYTES, MOST_OTHER_QUEUE_BYTES)
				  : scopes * MOST_SCOPE_BYTES;
		uint32_t size = LEAST_QUEUE_BYTES;

		while (size < wanted)
			size *= 2;
		telemetry->queues[i].mask = size - 1;
		if (!(telemetry->queues[i].bytes = aligned_alloc(PAGE_BYTES, size + PAGE_BYTES)))
			return pq_fail_memory(telemetry->context);
	}

	/* It has no destructor, which could run in a thread that ends while the telemetry closes.
	 */
	int error = pthread_key_create(&telemetry->queue_key, NULL);
	telemetry->has_queue_key = !error;
	return error ? pq_fail(telemetry->context, -ENOMEM,
			       "cannot create a thread-specific key: %s", strerror(error))
		     : 0;
}

void
pq_queues_destroy(struct pq_telemetry *telemetry)
{
	if (telemetry->has_queue_key)
		pthread_key_delete(telemetry->queue_key);
	for (size_t i = 0; telemetry->queues && i < telemetry->options.max_threads; i++)
		free(telemetry->queues[i].bytes);
	free(telemetry->queues);
}

void
pq_queues_populate(struct pq_telemetry *telemetry)
{
	for (struct pq_queue *queue = telemetry->queues;
	     queue < telemetry->queues + telemetry->options.max_threads && pq_load(&queue->thread);
	     queue++) {
		uint32_t head = MIN(pq_load(&queue->head), queue->mask);
		uint32_t end =
			MIN(ALIGN_UP(head + MIN(4 * head, POPULATED_AHEAD_BYTES), PAGE_BYTES),
			    queue->mask + 1);

		if (end <= queue->populated_bytes)
			continue;
		madvise(queue->bytes + queue->populated_bytes, end - queue->populated_bytes,
			MADV_POPULATE_WRITE);
		queue->populated_bytes = end;
	}
}

/* If it is new, or its thread has ended. That one's events may still be in it. */
static bool
take_queue(struct pq_telemetry *telemetry, struct pq_queue *queue, uint32_t thread)
{
	uint32_t owner = pq_load(&queue->thread);

	if (owner && (queue == pq_load(&telemetry->render_queue) ||
		      !tgkill((pid_t)telemetry->pid, (pid_t)owner, 0) || errno != ESRCH))
		return false;
	if (!__atomic_compare_exchange_n(&queue->thread, &owner, thread, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE))
		return false;
	(void)pq_load(&queue->head);
	if (pq_queue_has_room(queue))
		return true;
	pq_queue_commit(queue, 0);
	pq_store(&queue->thread, owner);
	return false;
}

static void
announce(struct pq_telemetry *telemetry, struct pq_queue *queue, uint32_t thread)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);

	struct pq_event *event = pq_queue_start_event(
		queue, PQ_EVENT_THREAD, pq_telemetry_get_frame(telemetry).number, name);
	event->thread = thread;
	queue->depth = queue->kept_depth = queue->scope_count = queue->value_count = 0;
	pq_queue_commit(queue, event->size_bytes);
}

void *
pq_queues_take(struct pq_telemetry *telemetry)
{
	int saved_errno = errno;
	uint32_t thread = (uint32_t)gettid();
	void *taken = telemetry;

	for (size_t i = 0; taken == telemetry && i < telemetry->options.max_threads; i++) {
		if (take_queue(telemetry, &telemetry->queues[i], thread))
			taken = &telemetry->queues[i];
	}
	if (taken == telemetry)
		pq_store(&telemetry->lacks_queues, true);
	else
		announce(telemetry, taken, thread);
	if (pthread_setspecific(telemetry->queue_key, taken))
		taken = telemetry;
	errno = saved_errno;
	return taken;
}
