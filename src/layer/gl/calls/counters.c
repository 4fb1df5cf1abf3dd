/* A metric set's counters for each draw, through the layer's own queries. */
#include "capture/span.h"
#include "layer/gl/calls/profiler.h"

#define QUERY_COUNT 1024
#define POLL_INTERVAL 16

struct span {
	struct layer_query *query; /* NULL until first used */
	uint64_t number;
};

struct call_counters {
	bool has_set;
	size_t set_index;
	bool is_open;
	bool has_complained;
	uint64_t begun, collected;
	struct span spans[QUERY_COUNT];
};

static int
read_query(struct layer_gl_context *layer, struct layer_query *query, bool wait)
{
	/* With no sink, the library would wait through GL. */
	int status = layer_query_read(query, wait && layer->sink);

	if (status == -EAGAIN && wait)
		pq_sampler_flush(layer->sampler);
	for (unsigned int naps = 0; status == -EAGAIN && wait && capture_nap(&naps);)
		status = layer_query_read(query, false);
	return status;
}

void
call_counters_collect(struct call_context *context, bool wait)
{
	struct call_counters *counters = context->counters;

	for (; counters && counters->collected < counters->begun; counters->collected++) {
		const struct span *span = &counters->spans[counters->collected % QUERY_COUNT];
		int status = read_query(context->layer, span->query, wait);

		if (status == -EAGAIN)
			return;
		if (!status)
			span->query->result->flags |= span->query->extra_flags;
		capture_span_record_counters(span->number, status ? NULL : span->query->result);
	}
}

void
call_counters_destroy(struct call_counters *counters)
{
	for (size_t i = 0; counters && i < QUERY_COUNT; i++)
		layer_query_destroy(counters->spans[i].query);
	free(counters);
}

static bool
find_set(struct layer_gl_context *layer, size_t *index)
{
	struct pq_catalog *catalog = pq_sampler_get_catalog(layer->sampler);
	const struct pq_metric_set *wanted, *set;

	/* A sampler with no sink is the GL driver's, which has just that set. */
	const char *name = capture_wants(CAPTURE_MAY_FALL_BACK) && !layer->sink
				   ? "Portable"
				   : capture_options.set_name;
	if (pq_catalog_find_set(catalog, name, &wanted))
		return false;
	for (*index = 0; pq_catalog_get_set(catalog, *index, &set) == 0; ++*index) {
		if (set == wanted)
			return true;
	}
	return false;
}

static struct call_counters *
create(struct layer_gl_context *layer)
{
	struct call_counters *counters = calloc(1, sizeof(*counters));
	if (!counters)
		return NULL;

	layer_gl_set_up(layer);
	counters->has_set = layer->sampler && find_set(layer, &counters->set_index);
	if (!counters->has_set)
		layer_log("draws have no counters: this driver offers no set %s",
			  capture_options.set_name);
	return counters;
}

void
call_counters_begin(struct call_context *context)
{
	if (!context->counters)
		context->counters = create(context->layer);

	struct call_counters *counters = context->counters;
	if (!counters || !counters->has_set)
		return;
	if (counters->begun % POLL_INTERVAL == 0 ||
	    counters->begun - counters->collected == QUERY_COUNT)
		call_counters_collect(context, false);
	if (counters->begun - counters->collected == QUERY_COUNT)
		return;

	struct span *span = &counters->spans[counters->begun % QUERY_COUNT];
	if (!span->query)
		span->query = layer_query_create(context->layer, counters->set_index);
	counters->is_open = span->query && layer_query_begin(context->layer, span->query) == 0;
	if (!counters->is_open && !counters->has_complained) {
		counters->has_complained = true;
		layer_log("some draws have no counters, since their queries could not begin");
	}
}

uint16_t
call_counters_end(struct call_context *context, uint64_t number)
{
	struct call_counters *counters = context->counters;

	if (!counters || !counters->is_open)
		return PQ_CALL_COUNTERS_FAILED;

	struct span *span = &counters->spans[counters->begun % QUERY_COUNT];
	counters->is_open = false;
	if (layer_query_end(context->layer, span->query))
		return PQ_CALL_COUNTERS_FAILED;
	span->number = number;
	counters->begun++;
	return PQ_CALL_COUNTERS_FOLLOW;
}
