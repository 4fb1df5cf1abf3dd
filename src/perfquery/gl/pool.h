/*
 * A bounded queue of GL timestamp queries, for the Portable set, telemetry and the call profiler.
 * Stamps are collected in the order taken. Nothing allocates after creation. The GL context must
 * be current.
 */
#pragma once

#include "perfquery/gl/functions.h"

struct pq_gl_pool {
	const struct pq_gl *gl;
	size_t capacity;
	uint64_t taken, collected;
	uint64_t doubtful_until;     /* stamps before this one were in flight at a disjoint event */
	unsigned int disjoint_count; /* how many of the process's it knows of */
	unsigned int queries[];	     /* 0 until first used */
};

/* @gl must outlive the pool. Returns 0, -ENOTSUP if it has no timers, or -ENOMEM. */
int
pq_gl_pool_create(const struct pq_gl *gl, size_t capacity, struct pq_gl_pool **out);

/* If the context is gone, or not current, its queries are left to it. */
void
pq_gl_pool_destroy(struct pq_gl_pool *pool, bool is_current);

static inline size_t
pq_gl_pool_get_room(const struct pq_gl_pool *pool)
{
	return pool->capacity - (size_t)(pool->taken - pool->collected);
}

/* Notes the GPU's time once all earlier commands are done. Returns 0, or -ENOSPC if full. */
int
pq_gl_pool_stamp(struct pq_gl_pool *pool);

/* The same, but also after earlier dispatches and before later ones. That can cost two flushes. */
int
pq_gl_pool_stamp_in_order(struct pq_gl_pool *pool);

/*
 * Takes the oldest stamp out. Returns 0; -ENODATA, having taken it, if its time is invalid or
 * disjoint; or -EAGAIN if there is none or, without @wait, the GPU has not reached it.
 */
int
pq_gl_pool_collect(struct pq_gl_pool *pool, bool wait, uint64_t *gpu_ns);

/* Intel's drivers wrap their stamps after as little as 2^36 ns, whatever width they state. */
#define PQ_GL_HALF_WRAP_NS (UINT64_C(1) << 35)

/*
 * Whether two stamps, 0 if unknown, tell the time between them. @cpu_ns between taking the two must
 * rule out a wrap.
 */
static inline bool
pq_gl_is_span_known(uint64_t begin_ns, uint64_t end_ns, uint64_t cpu_ns)
{
	return begin_ns && end_ns >= begin_ns && end_ns - begin_ns + PQ_GL_HALF_WRAP_NS > cpu_ns;
}
