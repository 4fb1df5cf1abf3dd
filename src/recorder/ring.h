/* Reads a thread's ring. The program may write any byte of it at any time, and is not trusted. */
#pragma once

#include "capture/protocol.h"
#include "perfquery/recording/call-records.h"
#include "perfquery/recording/recording.h"

struct ring {
	struct capture_ring *memory;
	uint32_t size_bytes; /* of its data: a power of two */
	uint32_t tail;
	uint32_t process; /* as the kernel tells */
	struct pq_call_record last_call;
};

struct ring_reader {
	struct pq_context *context;
	/* Gets a copy of each record, whose type includes PQ_RECORD_KEEP. */
	void (*visit)(void *user, const struct pq_record *record);
	void *user;
	uint32_t refused_count; /* records that were damaged, or not a program's to write */
	ARRAY_OF(uint64_t) copy;
};

void
ring_drain(struct ring *ring, struct ring_reader *reader);
