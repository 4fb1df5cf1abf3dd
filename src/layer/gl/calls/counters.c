/* A metric set's counters for each draw, through the layer's own queries. */
#include <unistd.h>

#include "layer/gl/calls/recorder.h"

#define QUERY_COUNT 1024
#define POLL_INTERVAL 16

struct span {
	struct layer_query *query; /* NULL until first used */
	uint64_t number;
};

/* The layer's context and ours each hold it, and either may go first. */
struct call_counters {
	struct layer_gl_context *layer; /* NULL if nothing can be counted */
	unsigned int holders;
	size_t set_index;
	bool is_open;
	bool has_complained;
	uint64_t begun, collected;
	struct span spans[QUERY_COUNT];
};

void
call_counters_release(struct call_counters *counters)
{
	if (counters && __atomic_sub_fetch(&counters->holders, 1, __ATOMIC_ACQ_REL) == 0)
		free(counters);
}

static void
record(uint64_t number, const struct pq_result *result)
{
	const struct pq_call_counters_record head = {
		.process = capture_get_process_id(),
		.flags = call_options.is_earlier_pass ? PQ_COUNTERS_EARLIER_PASS : 0,
		.number = number,
	};
	_Alignas(8) char totals[PQ_TOTALS_MAX_BYTES];
	uint64_t set_id = result ? pq_spool_define_set(result->set) : 0;

	if (number != PQ_CALL_UNKNOWN)
		pq_spool_add(PQ_RECORD_CALL_COUNTERS, &head, sizeof(head), totals,
			     set_id ? pq_totals_encode(result, set_id, totals) : 0);
}

static int
read_query(struct layer_gl_context *layer, struct layer_query *query, bool wait)
{
	/* With no sink, the library would wait through GL. */
	int status = layer_query_read(query, wait && layer->sink);

	if (status == -EAGAIN && wait)
		pq_sampler_flush(layer->sampler);
	for (unsigned int naps = 0; status == -EAGAIN && wait && call_nap(&naps);)
		status = layer_query_read(query, false);
	return status;
}

static void
collect(struct call_counters *counters, bool wait)
{
	for (; counters->layer && counters->collected < counters->begun; counters->collected++) {
		const struct span *span = &counters->spans[counters->collected % QUERY_COUNT];
		int status = read_query(counters->layer, span->query, wait);

		if (status == -EAGAIN)
			return;
		if (!status)
			span->query->result->flags |= span->query->extra_flags;
		record(span->number, status ? NULL : span->query->result);
	}
}

static void
detach(struct layer_gl_context *layer, bool is_current)
{
	struct call_counters *counters = layer->user;

	/* OA results need no current context, and destroying the sampler waits for them anyway. */
	if (is_current || layer->sink)
		collect(counters, true);
	counters->layer = NULL;
	for (size_t i = 0; i < QUERY_COUNT; i++)
		layer_query_destroy(counters->spans[i].query);
	call_counters_release(counters);
}

static bool
find_set(struct layer_gl_context *layer, size_t *index)
{
	struct pq_catalog *catalog = pq_sampler_get_catalog(layer->sampler);
	const struct pq_metric_set *wanted, *set;

	/* A sampler with no sink is the GL driver's, which has just that set. */
	const char *name =
		call_options.may_fall_back && !layer->sink ? "Portable" : call_options.set_name;
	if (pq_catalog_find_set(catalog, name, &wanted))
		return false;
	for (*index = 0; pq_catalog_get_set(catalog, *index, &set) == 0; ++*index) {
		if (set == wanted)
			return true;
	}
	return false;
}

static struct call_counters *
create(void)
{
	struct call_counters *counters = calloc(1, sizeof(*counters));
	struct layer_gl_context *layer = counters ? layer_gl_current() : NULL;
	if (!counters)
		return NULL;

	counters->holders = 1;
	if (layer)
		layer_gl_set_up(layer);
	if (!layer || layer->user || !layer->sampler || !find_set(layer, &counters->set_index)) {
		layer_log("draws have no counters: this driver offers no set %s",
			  call_options.set_name);
		return counters;
	}
	counters->holders++;
	counters->layer = layer;
	layer->user = counters;
	layer->destroy_user = detach;
	return counters;
}

void
call_counters_begin(struct call_context *context)
{
	if (!context->counters)
		context->counters = create();

	struct call_counters *counters = context->counters;
	if (!counters || !counters->layer)
		return;
	if (counters->begun % POLL_INTERVAL == 0 ||
	    counters->begun - counters->collected == QUERY_COUNT)
		collect(counters, false);
	if (counters->begun - counters->collected == QUERY_COUNT)
		return;

	struct span *span = &counters->spans[counters->begun % QUERY_COUNT];
	if (!span->query)
		span->query = layer_query_create(counters->layer, counters->set_index);
	counters->is_open = span->query && layer_query_begin(counters->layer, span->query) == 0;
	if (!counters->is_open && !counters->has_complained) {
		counters->has_complained = true;
		layer_log("some draws have no counters, since their queries could not begin");
	}
}

uint16_t
call_counters_end(struct call_context *context, uint64_t number)
{
	struct call_counters *counters = context->counters;

	if (!counters || !counters->layer || !counters->is_open)
		return PQ_CALL_COUNTERS_FAILED;

	struct span *span = &counters->spans[counters->begun % QUERY_COUNT];
	counters->is_open = false;
	if (layer_query_end(counters->layer, span->query))
		return PQ_CALL_COUNTERS_FAILED;
	span->number = number;
	counters->begun++;
	return PQ_CALL_COUNTERS_FOLLOW;
}

void
call_counters_collect(struct call_context *context, bool wait)
{
	if (context->counters)
		collect(context->counters, wait);
}
