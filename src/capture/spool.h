/*
 * The spool, by which any thread of a recorded program, or of its children, appends records. Each
 * thread writes to a ring in shared memory, which the recorder drains: there is no lock, no wait
 * and no system call for a record, and a crash loses nothing that was committed.
 *
 * A thread's records stay in order; those of different threads do not. Readers get each record's
 * pid and tid for free. None of this is for signal handlers. errno is left alone.
 */
#pragma once

#include "capture/config.h"
#include "perfquery/recording/recording.h"

/* A thread's end of its ring. */
struct capture_writer {
	struct capture_ring *ring; /* NULL until its first record */
	struct capture_last_calls *last_calls;
	uint32_t mask;
	uint32_t head;			     /* after the record that was last reserved */
	uint32_t room_bytes;		     /* known to be free from there on, in one piece */
	uint64_t next_number, last_start_ns; /* after the ring's last call; 0 if it has none */
};

/* The calling thread's, for as long as that lives. With it, the two below need no call. */
struct capture_writer *
capture_writer_get(void);

bool
capture_writer_make_room(size_t size_bytes, uint32_t needed_bytes);

static inline void *
capture_writer_reserve(struct capture_writer *writer, uint32_t type, size_t size_bytes)
{
	uint32_t needed = sizeof(struct capture_ring_entry) + ALIGN_UP(size_bytes, 8);

	if ((size_bytes > CAPTURE_MAX_RECORD_BYTES || needed > writer->room_bytes) &&
	    !capture_writer_make_room(size_bytes, needed))
		return NULL;

	struct capture_ring_entry *entry =
		(void *)(writer->ring->data + (writer->head & writer->mask));
	*entry = (struct capture_ring_entry){ type, size_bytes };
	writer->head += needed;
	writer->room_bytes -= needed;
	return entry + 1;
}

static inline void
capture_writer_commit(const struct capture_writer *writer)
{
	atomic_store_explicit(&writer->ring->head, writer->head, memory_order_release);
}

/* Whether this process is being recorded. */
bool
pq_spool_is_active(void);

/*
 * Room for one record, aligned to 8 bytes; fill it, then commit. NULL if there is no spool, or
 * no room, which the recording will say. @type may include PQ_RECORD_KEEP.
 */
void *
pq_spool_reserve(uint32_t type, size_t size_bytes);
void
pq_spool_commit(void);

/* Appends a record of up to 8 MiB: @head, then @tail, which may be empty. False if it is lost. */
bool
pq_spool_add(uint32_t type, const void *head, size_t head_bytes, const void *tail,
	     size_t tail_bytes);

/* As pq_writer_add_fact() and pq_writer_add_flags(). `diff` shows the facts that differ. */
void
pq_spool_add_fact(const char *name, const char *value);
void
pq_spool_add_flags(uint32_t flags);

/*
 * The id for pq_totals_encode(), or 0 on failure. Call it for every record: it writes the
 * definition only if this thread has not just done so, and otherwise costs nothing.
 */
uint64_t
pq_spool_define_set(const struct pq_metric_set *set);
