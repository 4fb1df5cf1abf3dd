/* The public face of every query source. */
#include "perfquery/source.h"

static struct pq_context *
context_of(const struct pq_sampler *sampler)
{
	return sampler->catalog->context;
}

void
pq_sampler_destroy(struct pq_sampler *sampler)
{
	if (sampler)
		sampler->ops->destroy(sampler);
}

struct pq_catalog *
pq_sampler_get_catalog(struct pq_sampler *sampler)
{
	return sampler->catalog;
}

int
pq_sampler_flush(struct pq_sampler *sampler)
{
	return sampler->ops->flush(sampler);
}

int
pq_sampler_drain(struct pq_sampler *sampler, int *fd)
{
	int stream_fd = sampler->ops->drain ? sampler->ops->drain(sampler) : -1;

	if (stream_fd < 0)
		return -ENODATA;
	*fd = stream_fd;
	return 0;
}

int
pq_query_create(struct pq_sampler *sampler, const struct pq_metric_set *set, struct pq_query **out)
{
	if (set->catalog != sampler->catalog)
		return pq_fail(context_of(sampler), -EINVAL,
			       "set %s is not from this sampler's catalog", set->info.name);

	struct pq_query *query = calloc(1, sampler->ops->query_size);
	if (!query)
		return pq_fail_memory(context_of(sampler));
	query->sampler = sampler;
	query->set = set;
	*out = query;
	return 0;
}

static void
reset(struct pq_query *query)
{
	if (query->state != PQ_QUERY_UNUSED)
		query->sampler->ops->abandon(query);
	query->state = PQ_QUERY_UNUSED;
}

void
pq_query_destroy(struct pq_query *query)
{
	if (query)
		reset(query);
	free(query);
}

static int
check_state(struct pq_sampler *sampler)
{
	return sampler->ops->check_state ? sampler->ops->check_state(sampler) : 0;
}

int
pq_query_begin(struct pq_query *query)
{
	if (query->state == PQ_QUERY_OPEN)
		return pq_fail(context_of(query->sampler), -EALREADY,
			       "the query has begun already");

	int ret = check_state(query->sampler);
	if (ret)
		return ret;
	reset(query);
	ret = query->sampler->ops->begin(query);
	if (!ret)
		query->state = PQ_QUERY_OPEN;
	return ret;
}

int
pq_query_end(struct pq_query *query)
{
	if (query->state != PQ_QUERY_OPEN)
		return pq_fail(context_of(query->sampler), -EINVAL, "the query has not begun");

	int ret = check_state(query->sampler);
	if (ret)
		return ret;
	ret = query->sampler->ops->end(query);
	if (ret)
		reset(query);
	else
		query->state = PQ_QUERY_ENDED;
	return ret;
}

static int
read_result(struct pq_query *query, bool wait, struct pq_result *result)
{
	if (query->state != PQ_QUERY_ENDED)
		return pq_fail(context_of(query->sampler), -EINVAL, "the query has not ended");
	if (result->set != query->set)
		return pq_fail(context_of(query->sampler), -EINVAL,
			       "the result was made for another set than the query");
	return query->sampler->ops->read(query, wait, result);
}

int
pq_query_poll(struct pq_query *query, struct pq_result *result)
{
	return read_result(query, false, result);
}

int
pq_query_wait(struct pq_query *query, struct pq_result *result)
{
	return read_result(query, true, result);
}
