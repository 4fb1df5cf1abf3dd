/* Counters of the Portable set: a query for each frame and counted scope. */
#include "perfquery/result-private.h"
#include "perfquery/telemetry/telemetry.h"

struct portable_source {
	struct pq_counter_source base;
	struct pq_sampler *sampler;
	struct pq_result *result;
	struct pq_query *queries[PQ_QUERY_COUNT];
	size_t count;
	size_t indexes[];
};

bool
pq_telemetry_locate_counters(const struct pq_telemetry *telemetry, const struct pq_metric_set *set,
			     size_t *indexes)
{
	for (size_t i = 0; i < telemetry->counter_count; i++) {
		if (pq_metric_set_find_counter(set, telemetry->options.counters[i], &indexes[i]))
			return false;
	}
	return true;
}

void
pq_measures_from_result(const size_t *indexes, size_t count, struct pq_result *result,
			enum pq_measure_source source, uint32_t flags, struct pq_measure *values)
{
	for (size_t i = 0; i < count; i++) {
		double value;

		if (pq_result_get_double(result, indexes[i], &value) == 0)
			values[i] = (struct pq_measure){ value, source,
							 pq_result_get_flags(result) | flags };
	}
}

static void
begin(struct pq_counter_source *base, size_t query)
{
	pq_query_begin(((struct portable_source *)base)->queries[query]);
}

static void
end(struct pq_counter_source *base, size_t query)
{
	pq_query_end(((struct portable_source *)base)->queries[query]);
}

static bool
read_values(struct pq_counter_source *base, size_t query, bool wait, struct pq_measure *values)
{
	struct portable_source *source = (struct portable_source *)base;

	int ret = (wait ? pq_query_wait : pq_query_poll)(source->queries[query], source->result);
	if (!ret)
		pq_measures_from_result(source->indexes, source->count, source->result,
					PQ_SOURCE_GL_QUERY, 0, values);
	return ret != -EAGAIN;
}

static void
destroy(struct pq_counter_source *base)
{
	struct portable_source *source = (struct portable_source *)base;

	for (size_t i = 0; i < PQ_QUERY_COUNT; i++)
		pq_query_destroy(source->queries[i]);
	pq_result_destroy(source->result);
	pq_sampler_destroy(source->sampler);
	free(source);
}

static bool
set_up(struct pq_telemetry *telemetry, struct portable_source *source)
{
	const struct pq_gl_options options = { sizeof(options),
					       telemetry->options.get_proc_address };
	const struct pq_metric_set *set;

	if (pq_sampler_create_gl(telemetry->context, &options, &source->sampler) ||
	    pq_catalog_get_set(pq_sampler_get_catalog(source->sampler), 0, &set) ||
	    !pq_telemetry_locate_counters(telemetry, set, source->indexes) ||
	    pq_result_create(set, &source->result))
		return false;
	for (size_t i = 0; i < PQ_QUERY_COUNT; i++) {
		if (pq_query_create(source->sampler, set, &source->queries[i]))
			return false;
	}
	source->base.set = set;
	return true;
}

struct pq_counter_source *
pq_counter_source_create_portable(struct pq_telemetry *telemetry)
{
	struct portable_source *source =
		telemetry->pool
			? calloc(1, sizeof(*source) + telemetry->counter_count * sizeof(size_t))
			: NULL;

	if (!source)
		return NULL;
	source->base = (struct pq_counter_source){
		.begin = begin, .end = end, .read = read_values, .destroy = destroy
	};
	source->base.takes_statistics = true;
	source->count = telemetry->counter_count;
	if (set_up(telemetry, source))
		return &source->base;
	destroy(&source->base);
	return NULL;
}
