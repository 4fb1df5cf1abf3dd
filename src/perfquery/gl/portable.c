/*
 * The Portable query source. GL allows one statistics query for each target, but ours may overlap.
 * So every begin and end is a mark that ends the running GL queries and starts new ones, and a
 * result is the difference of the running totals at two marks.
 */
#include "perfquery/gl/portable.h"

#include "perfquery/gl/pool.h"
#include "perfquery/source.h"

#define MAX_MARKS 4096
#define GL_LIST_INDEX 0x0b33
#define GL_CURRENT_QUERY 0x8865

/* Each target is valid from the GL version that has its stage. */
static const struct {
	enum oa_statistic statistic;
	unsigned int target;
	int version;
} targets[] = {
	{ OA_STAT_IA_VERTICES, 0x82ee, 0 },	{ OA_STAT_IA_PRIMITIVES, 0x82ef, 0 },
	{ OA_STAT_VS_INVOCATIONS, 0x82f0, 0 },	{ OA_STAT_HS_INVOCATIONS, 0x82f1, 40 },
	{ OA_STAT_DS_INVOCATIONS, 0x82f2, 40 }, { OA_STAT_GS_INVOCATIONS, 0x887f, 32 },
	{ OA_STAT_GS_PRIMITIVES, 0x82f3, 32 },	{ OA_STAT_PS_INVOCATIONS, 0x82f4, 0 },
	{ OA_STAT_CS_INVOCATIONS, 0x82f5, 43 }, { OA_STAT_CL_INVOCATIONS, 0x82f6, 0 },
	{ OA_STAT_CL_PRIMITIVES, 0x82f7, 0 },
};

#define TARGETS ARRAY_SIZE(targets)

struct totals {
	uint64_t gpu_ns; /* 0 if unknown */
	uint64_t cpu_ns;
	uint32_t unknown_times; /* the timer may have been disjoint at each */
	uint64_t counts[TARGETS];
	uint32_t gaps[TARGETS]; /* stretches that no GL query covered */
};

struct portable_query {
	struct pq_query base;
	struct totals begin, end;
	unsigned int pending;
};

struct mark {
	struct portable_query *query; /* NULL if abandoned */
	bool is_end;
	uint64_t cpu_ns;
	unsigned int ended[TARGETS]; /* the GL queries up to here; 0 where there was none */
};

struct portable_sampler {
	struct pq_sampler base;
	struct pq_gl gl;
	struct pq_gl_pool *pool; /* a stamp for each mark */
	bool is_orphan;
	unsigned int open_queries;
	unsigned int running[TARGETS];
	struct totals totals;
	struct mark marks[MAX_MARKS];
};

static struct portable_sampler *
sampler_of(struct pq_query *query)
{
	return (struct portable_sampler *)query->sampler;
}

static void
start_statistics(struct portable_sampler *sampler)
{
	const struct pq_gl *gl = &sampler->gl;

	for (size_t i = 0; gl->has_statistics && i < TARGETS; i++) {
		int programs_own = 0;

		if (gl->version < targets[i].version)
			continue;
		gl->GetQueryiv(targets[i].target, GL_CURRENT_QUERY, &programs_own);
		if (programs_own)
			continue;
		gl->GenQueries(1, &sampler->running[i]);
		gl->BeginQuery(targets[i].target, sampler->running[i]);
	}
}

/* Returns the query that ran, or 0. */
static unsigned int
stop_statistic(struct portable_sampler *sampler, size_t index)
{
	unsigned int query = sampler->running[index];

	if (query)
		sampler->gl.EndQuery(targets[index].target);
	sampler->running[index] = 0;
	return query;
}

static bool
collect_oldest(struct portable_sampler *sampler, bool wait)
{
	struct mark *mark = &sampler->marks[sampler->pool->collected % MAX_MARKS];
	struct totals *totals = &sampler->totals;
	uint64_t count, gpu_ns;

	for (size_t i = 0; i < TARGETS; i++) {
		if (mark->ended[i] && !pq_gl_read_query(&sampler->gl, mark->ended[i], wait, &count))
			return false;
	}

	int ret = pq_gl_pool_collect(sampler->pool, wait, &gpu_ns);
	if (ret == -EAGAIN)
		return false;
	totals->gpu_ns = ret ? 0 : gpu_ns;
	totals->unknown_times += ret != 0;
	totals->cpu_ns = mark->cpu_ns;
	for (size_t i = 0; i < TARGETS; i++) {
		if (mark->ended[i] && pq_gl_read_query(&sampler->gl, mark->ended[i], true, &count))
			totals->counts[i] += count;
		else
			totals->gaps[i]++;
	}
	sampler->gl.DeleteQueries(TARGETS, mark->ended);
	if (mark->query) {
		*(mark->is_end ? &mark->query->end : &mark->query->begin) = *totals;
		mark->query->pending--;
	}
	*mark = (struct mark){ 0 };
	return true;
}

static int
add_mark(struct pq_query *base, bool is_end)
{
	struct portable_sampler *sampler = sampler_of(base);
	struct portable_query *query = (struct portable_query *)base;

	if (!pq_gl_pool_get_room(sampler->pool))
		collect_oldest(sampler, true);

	struct mark *mark = &sampler->marks[sampler->pool->taken % MAX_MARKS];
	*mark = (struct mark){ query, is_end, monotonic_ns() };
	for (size_t i = 0; i < TARGETS; i++)
		mark->ended[i] = stop_statistic(sampler, i);
	pq_gl_pool_stamp_in_order(sampler->pool);
	query->pending++;
	sampler->open_queries += is_end ? -1 : 1;
	if (sampler->open_queries)
		start_statistics(sampler);
	return 0;
}

static int
portable_check_state(struct pq_sampler *base)
{
	const struct pq_gl *gl = &((struct portable_sampler *)base)->gl;
	int list = 0;

	if (gl->has_lists)
		gl->GetIntegerv(GL_LIST_INDEX, &list);
	return list ? pq_fail(base->catalog->context, -EBUSY,
			      "a Portable query cannot begin or end between glNewList and "
			      "glEndList, since the list would keep its commands")
		    : 0;
}

static int
portable_begin(struct pq_query *query)
{
	return add_mark(query, false);
}

static int
portable_end(struct pq_query *query)
{
	return add_mark(query, true);
}

static int
portable_read(struct pq_query *base, bool wait, struct pq_result *result)
{
	const struct portable_query *query = (struct portable_query *)base;
	const struct totals *begin = &query->begin, *end = &query->end;
	struct oa_raw raw = { 0 };

	while (query->pending) {
		if (!collect_oldest(sampler_of(base), wait))
			return -EAGAIN;
	}
	oa_raw_mark(&raw, 0, OA_RAW_COUNT, OA_NOT_MEASURED);
	if (end->unknown_times == begin->unknown_times &&
	    pq_gl_is_span_known(begin->gpu_ns, end->gpu_ns, end->cpu_ns - begin->cpu_ns)) {
		raw.values[OA_RAW_TIME] = end->gpu_ns - begin->gpu_ns;
		raw.reasons[OA_RAW_TIME] = OA_KNOWN;
	}
	for (size_t i = 0; i < TARGETS; i++) {
		if (end->gaps[i] != begin->gaps[i])
			continue;
		raw.values[OA_RAW_STAT + targets[i].statistic] = end->counts[i] - begin->counts[i];
		raw.reasons[OA_RAW_STAT + targets[i].statistic] = OA_KNOWN;
	}
	pq_result_set_raw(result, &raw, sampler_of(base)->gl.result_flags);
	return 0;
}

void
pq_portable_yield(struct pq_sampler *base, unsigned int target)
{
	struct portable_sampler *sampler = (struct portable_sampler *)base;

	for (size_t i = 0; i < TARGETS; i++) {
		unsigned int query = targets[i].target == target ? stop_statistic(sampler, i) : 0;

		if (query)
			sampler->gl.DeleteQueries(1, &query);
	}
}

static void
portable_abandon(struct pq_query *base)
{
	struct portable_sampler *sampler = sampler_of(base);
	struct portable_query *query = (struct portable_query *)base;

	for (uint64_t i = sampler->pool->collected; query->pending && i < sampler->pool->taken;
	     i++) {
		if (sampler->marks[i % MAX_MARKS].query == query) {
			sampler->marks[i % MAX_MARKS].query = NULL;
			query->pending--;
		}
	}
	if (base->state != PQ_QUERY_OPEN || --sampler->open_queries || sampler->is_orphan)
		return;
	for (size_t i = 0; i < TARGETS; i++)
		pq_portable_yield(&sampler->base, targets[i].target);
}

static int
portable_flush(struct pq_sampler *base)
{
	((struct portable_sampler *)base)->gl.Flush();
	return 0;
}

void
pq_portable_orphan(struct pq_sampler *base)
{
	((struct portable_sampler *)base)->is_orphan = true;
}

static void
portable_destroy(struct pq_sampler *base)
{
	struct portable_sampler *sampler = (struct portable_sampler *)base;

	for (uint64_t i = sampler->pool->collected; !sampler->is_orphan && i < sampler->pool->taken;
	     i++)
		sampler->gl.DeleteQueries(TARGETS, sampler->marks[i % MAX_MARKS].ended);
	pq_gl_pool_destroy(sampler->pool, !sampler->is_orphan);
	pq_catalog_close(base->catalog);
	free(sampler);
}

static const struct pq_source_ops portable_ops = {
	.query_size = sizeof(struct portable_query),
	.check_state = portable_check_state,
	.begin = portable_begin,
	.end = portable_end,
	.read = portable_read,
	.abandon = portable_abandon,
	.flush = portable_flush,
	.destroy = portable_destroy,
};

static int
set_up(struct pq_context *context, struct portable_sampler *sampler,
       const struct pq_gl_options *options)
{
	struct oa_gpu gpu = { .timestamp_hz = NS_PER_S };

	if (!pq_gl_load(&sampler->gl, options->get_proc_address))
		return pq_fail(context, -EINVAL, "no GL context is current");

	int ret = pq_gl_pool_create(&sampler->gl, MAX_MARKS, &sampler->pool);
	if (ret)
		return ret == -ENOTSUP
			       ? pq_fail(context, ret, "this GL driver has no timer queries")
			       : pq_fail_memory(context);
	oa_platform_by_name(&oa_builtin_tables, "portable", &gpu.platform);
	return pq_catalog_create(context, &gpu, &sampler->base.catalog);
}

int
pq_sampler_create_gl(struct pq_context *context, const struct pq_gl_options *given,
		     struct pq_sampler **out)
{
	struct pq_gl_options options;

	if (pq_copy_options(context, "GL sampler", &options, sizeof(options), given))
		return -EINVAL;
	if (!options.get_proc_address)
		return pq_fail(context, -EINVAL, "a GL sampler needs get_proc_address");

	struct portable_sampler *sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return pq_fail_memory(context);
	sampler->base.ops = &portable_ops;

	int ret = set_up(context, sampler, &options);
	if (ret) {
		pq_gl_pool_destroy(sampler->pool, false);
		free(sampler);
		return ret;
	}
	*out = &sampler->base;
	return 0;
}
