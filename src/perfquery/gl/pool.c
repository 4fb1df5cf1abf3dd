#include "perfquery/gl/pool.h"

#include <errno.h>
#include <stdlib.h>

#define GL_TIMESTAMP 0x8e28
#define GL_SYNC_GPU_COMMANDS_COMPLETE 0x9117
#define GL_SYNC_FLUSH_COMMANDS_BIT 1

/*
 * Reading the driver's flag clears it, so the pool that finds it set tells the others here. They
 * may have different owners, and GL has no name for a context. Pools of other contexts lose some
 * times too, but what makes a timer disjoint befalls the whole GPU.
 */
static unsigned int disjoint_count;

int
pq_gl_pool_create(const struct pq_gl *gl, size_t capacity, struct pq_gl_pool **out)
{
	if (!gl->has_timers)
		return -ENOTSUP;

	struct pq_gl_pool *pool = calloc(1, sizeof(*pool) + capacity * sizeof(pool->queries[0]));
	if (!pool)
		return -ENOMEM;
	pool->gl = gl;
	pool->capacity = capacity;
	pool->disjoint_count = __atomic_load_n(&disjoint_count, __ATOMIC_RELAXED);
	*out = pool;
	return 0;
}

void
pq_gl_pool_destroy(struct pq_gl_pool *pool, bool is_current)
{
	if (pool && is_current)
		pool->gl->DeleteQueries((int)pool->capacity, pool->queries);
	free(pool);
}

int
pq_gl_pool_stamp(struct pq_gl_pool *pool)
{
	if (!pq_gl_pool_get_room(pool))
		return -ENOSPC;

	unsigned int *query = &pool->queries[pool->taken++ % pool->capacity];
	if (!*query)
		pool->gl->GenQueries(1, query);
	pool->gl->QueryCounter(*query, GL_TIMESTAMP);
	/* llvmpipe stamps each tile as it gets to it, so a scene must hold only one stamp. */
	if (pool->gl->is_software)
		pool->gl->Flush();
	return 0;
}

int
pq_gl_pool_stamp_in_order(struct pq_gl_pool *pool)
{
	const struct pq_gl *gl = pool->gl;

	if (!gl->computes_aside)
		return pq_gl_pool_stamp(pool);

	/* The drivers ignore a wait for a fence of the same context until a client's wait has
	 * flushed it. Then all their queues wait, on the GPU. */
	void *fence = gl->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
	gl->ClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 1);
	gl->WaitSync(fence, 0, UINT64_MAX);
	gl->DeleteSync(fence);

	int ret = pq_gl_pool_stamp(pool);
	gl->Flush();
	return ret;
}

static void
check_disjoint(struct pq_gl_pool *pool)
{
	int is_disjoint = 0;

	pool->gl->GetIntegerv(PQ_GL_GPU_DISJOINT, &is_disjoint);

	unsigned int count = is_disjoint ? __atomic_add_fetch(&disjoint_count, 1, __ATOMIC_RELAXED)
					 : __atomic_load_n(&disjoint_count, __ATOMIC_RELAXED);
	if (count != pool->disjoint_count)
		pool->doubtful_until = pool->taken;
	pool->disjoint_count = count;
}

int
pq_gl_pool_collect(struct pq_gl_pool *pool, bool wait, uint64_t *gpu_ns)
{
	if (pool->collected == pool->taken ||
	    !pq_gl_read_query(pool->gl, pool->queries[pool->collected % pool->capacity], wait,
			      gpu_ns))
		return -EAGAIN;
	if (pool->gl->is_es)
		check_disjoint(pool);
	return pool->collected++ < pool->doubtful_until || !*gpu_ns ? -ENODATA : 0;
}
