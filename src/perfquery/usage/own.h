/* This process's GPU time, on any vendor's GPU. It reads files, but takes no heap. */
#pragma once

#include "perfquery/usage/fdinfo.h"

#define PQ_OWN_CLIENTS 8

/* Start with a zeroed one. Use it from one thread at a time. */
struct pq_own_usage {
	struct pq_fdinfo clients[PQ_OWN_CLIENTS];
	size_t client_count;
	uint64_t read_at_ns; /* CLOCK_MONOTONIC, of the latest call */
	uint64_t busy_ns;
	bool has_gap; /* the latest call could not tell the time since the one before */
};

/*
 * Sets *busy_ns to the time that the graphics and compute engines have worked for this process
 * since the first call. It never steps back, and descriptors that share a client count once.
 *
 * Returns 0, or -ENODATA if no open GPU tells (Haswell, software rendering, Linux before 5.19)
 * or some work cannot be timed. Totals from before and after such a call do not compare.
 */
int
pq_own_usage_read(struct pq_own_usage *usage, uint64_t *busy_ns);
