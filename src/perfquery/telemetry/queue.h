/*
 * Each thread that marks scopes or sets values has a queue of its own, from which the worker takes
 * them. There is no lock: the thread writes `head`, and the worker `tail`.
 */
#pragma once

#include "util/util.h"

#define PQ_CACHE_LINE_BYTES 64
#define PQ_SCOPE_MAX_DEPTH 32
#define PQ_SCOPE_NAME_BYTES 64

#define pq_load(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define pq_store(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

enum pq_event_type {
	PQ_EVENT_THREAD, /* has taken the queue over */
	PQ_EVENT_BEGIN,
	PQ_EVENT_END, /* the only one without a name */
	PQ_EVENT_VALUE,
};

struct pq_event {
	uint64_t time_ns;
	uint32_t frame; /* the low half of its number */
	uint16_t type;
	uint16_t size_bytes;
	union {
		uint32_t thread;
		uint32_t gpu_scope; /* of a begin: its place in the frame's slot, plus one; or 0 */
		double value;
	};
	char name[PQ_SCOPE_NAME_BYTES];
};

#define PQ_END_EVENT_BYTES offsetof(struct pq_event, value)

struct pq_queue {
	/* Its thread's, which stores `head` last of all, so that a successor sees the rest. */
	_Alignas(PQ_CACHE_LINE_BYTES) uint32_t head;
	uint32_t known_tail;
	uint32_t depth;
	uint32_t kept_depth; /* the scopes past this are left out */
	uint32_t frame;	     /* that the next two are of */
	uint32_t scope_count, value_count;
	uint32_t mask;
	char *bytes; /* an event that begins near the end runs on past it */
	uint32_t gpu_scopes[PQ_SCOPE_MAX_DEPTH];

	_Alignas(PQ_CACHE_LINE_BYTES) uint32_t tail;
	uint32_t populated_bytes;
	uint32_t thread; /* 0 until one takes it */
};

static inline struct pq_event *
pq_queue_at(const struct pq_queue *queue, uint32_t position)
{
	return (struct pq_event *)(queue->bytes + (position & queue->mask));
}

/* Whether any one event fits, and after it the ends of all scopes. */
static inline bool
pq_queue_has_room(struct pq_queue *queue)
{
	uint32_t most_used =
		queue->mask - sizeof(struct pq_event) - PQ_SCOPE_MAX_DEPTH * PQ_END_EVENT_BYTES;

	if (queue->head - queue->known_tail > most_used)
		queue->known_tail = pq_load(&queue->tail);
	return queue->head - queue->known_tail <= most_used;
}

/* Fills in the next event but for its time and its union. @name may be NULL. */
static inline struct pq_event *
pq_queue_start_event(struct pq_queue *queue, enum pq_event_type type, uint32_t frame,
		     const char *name)
{
	struct pq_event *event = pq_queue_at(queue, queue->head);
	size_t length = name ? strnlen(name, sizeof(event->name) - 1) : 0;

	/* The worker had these lines last, so they are in another core's cache. */
	__builtin_prefetch((char *)event + 4 * PQ_CACHE_LINE_BYTES, 1);
	while (length && (name[length] & 0xc0) == 0x80) /* never cut a UTF-8 sequence */
		length--;
	memmove(event->name, name ? name : "", length);
	event->name[length] = '\0';
	event->frame = frame;
	event->type = type;
	event->size_bytes = ALIGN_UP(offsetof(struct pq_event, name) + length + 1, 8);
	return event;
}

static inline void
pq_queue_commit(struct pq_queue *queue, uint32_t size_bytes)
{
	pq_store(&queue->head, queue->head + size_bytes);
}
