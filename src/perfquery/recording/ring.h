/* The spool's shared memory. 32-bit and 64-bit processes share it, so counters are 32 bits wide. */
#pragma once

#include <stdatomic.h>

#include "perfquery/recording/spool.h"

#define PQ_SPOOL_CONTROL_FILE "control"

/* Rings are files named by their number. The recorder holds a lock on this file while it lives. */
struct pq_spool_control {
	_Atomic uint32_t ring_count;
	_Atomic uint32_t lost_count;
	_Atomic uint32_t mapped_kib; /* of the rings that the recorder has not finished */
};

enum pq_ring_state {
	PQ_RING_UNREADY,
	PQ_RING_OPEN,
	PQ_RING_CLOSED, /* its thread has ended, or gone on to a larger ring */
};

struct pq_ring {
	_Atomic uint32_t state;
	uint32_t size_bytes; /* of `data`: a power of two */
	uint32_t pid, tid;
	uint32_t pid_namespace;
	_Alignas(64) _Atomic uint32_t head; /* bytes committed, modulo 2^32 */
	_Alignas(64) _Atomic uint32_t tail; /* bytes drained */
	_Alignas(64) uint8_t data[];
};

/* Its payload follows, padded to 8 bytes. Type 0 fills the ring's end if the next did not fit. */
struct pq_ring_entry {
	uint32_t type, size_bytes;
};

/* Tells whether two processes mean the same by a pid; 0 if unknown. */
uint32_t
pq_spool_get_pid_namespace(void);
