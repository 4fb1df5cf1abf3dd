/* A metric set's counters for each draw, through the layer's own queries. */
#include "capture/detail.h"
#include "layer/gl/calls/profiler.h"
#include "perfquery/oa/dispatch.h"
#include "util/name-list.h"

#define QUERY_COUNT 1024
#define POLL_INTERVAL 16

/* What a query is taken to cost until some have been made. */
#define FIRST_COST_NS 200000

struct span {
	struct layer_query *query; /* NULL until first used */
	uint64_t number;
};

struct call_counters {
	bool has_set;
	size_t set_index;
	uint32_t turn;	 /* for which the set was chosen */
	bool has_opened; /* a query with it */
	struct capture_toll beginning, ending, reading;
	uint64_t cost_ns; /* of a begin or an end, of late */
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

/* What the OA unit has counted around a dispatch that it cannot follow is not the dispatch's. */
static void
qualify(const struct layer_gl_context *layer, struct layer_query *query)
{
	query->result->flags |= query->extra_flags;
	if (layer->sink && pq_query_lacks_dispatch(query->query))
		oa_raw_mark(&query->result->raw, OA_RAW_CLOCK, OA_REPORT_RAW_COUNT,
			    OA_NEEDS_PRIVILEGE);
}

void
call_counters_collect(struct call_context *context, bool wait)
{
	struct call_counters *counters = context->counters;

	for (; counters && counters->collected < counters->begun; counters->collected++) {
		const struct span *span = &counters->spans[counters->collected % QUERY_COUNT];
		struct capture_thread *thread = capture_this_thread;
		uint64_t start_ns = thread ? capture_clock_now_ns(&thread->clock) : 0;
		uint64_t waited_ns = thread ? thread->waited_ns : 0;
		int status = read_query(context->layer, span->query, wait);

		/* The toll takes in any naps. */
		if (thread) {
			thread->waited_ns = waited_ns;
			capture_thread_pay(thread, &counters->reading, start_ns);
		}
		if (status == -EAGAIN)
			return;
		if (!status)
			qualify(context->layer, span->query);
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
find_set(struct layer_gl_context *layer, const char *name, size_t *index)
{
	struct pq_catalog *catalog = pq_sampler_get_catalog(layer->sampler);
	const struct pq_metric_set *wanted, *set;

	/* A sampler with no sink is the GL driver's, which has just that set. */
	if (capture_wants(CAPTURE_MAY_FALL_BACK) && !layer->sink)
		name = "Portable";
	if (pq_catalog_find_set(catalog, name, &wanted))
		return false;
	for (*index = 0; pq_catalog_get_set(catalog, *index, &set) == 0; ++*index) {
		if (set == wanted)
			return true;
	}
	return false;
}

/* Detailed frames take turns with the sets. */
static void
choose_set(struct layer_gl_context *layer, struct call_counters *counters)
{
	const char *rest = capture_options.set_names;
	char name[NAME_LIST_NAME_BYTES] = "";

	counters->turn = capture_detail_get_turn();
	for (uint32_t i = 0; i <= counters->turn % MAX(capture_options.set_count, 1); i++)
		name_list_next(&rest, name);
	layer_gl_set_up(layer);
	counters->has_set = layer->sampler && find_set(layer, name, &counters->set_index);
	counters->has_opened = false;
	if (!counters->has_set && !counters->has_complained) {
		counters->has_complained = true;
		layer_log("draws have no counters: this driver offers no set %s", name);
	}
}

uint64_t
call_counters_get_cost_ns(const struct call_counters *counters)
{
	/* Reading a result, and the stalls on the GPU, cost about as much as the two ends. */
	return !capture_options.set_names || (counters && !counters->has_set) ? 0
	       : counters && counters->cost_ns ? 4 * counters->cost_ns
					       : FIRST_COST_NS;
}

static void
pay(struct call_counters *counters, struct capture_toll *toll, uint64_t start_ns)
{
	uint64_t taken_ns = capture_clock_now_ns(&capture_this_thread->clock) - start_ns;

	capture_thread_pay(capture_this_thread, toll, start_ns);
	counters->cost_ns = (15 * counters->cost_ns + MIN(taken_ns, NS_PER_MS)) / 16;
}

void
call_counters_begin(struct call_context *context)
{
	struct call_counters *counters = context->counters;

	if (!counters && (counters = context->counters = calloc(1, sizeof(*counters))))
		counters->turn = UINT32_MAX;
	if (counters && counters->turn != capture_detail_get_turn())
		choose_set(context->layer, counters);
	if (!counters || !counters->has_set)
		return;
	if (counters->begun % POLL_INTERVAL == 0 ||
	    counters->begun - counters->collected == QUERY_COUNT)
		call_counters_collect(context, false);
	if (counters->begun - counters->collected == QUERY_COUNT)
		return;

	struct span *span = &counters->spans[counters->begun % QUERY_COUNT];
	if (!span->query || span->query->set_index != counters->set_index) {
		layer_query_destroy(span->query);
		span->query = layer_query_create(context->layer, counters->set_index);
	}

	/* The first of a set opens its stream, which is our cost however long it takes. */
	uint64_t start_ns = capture_clock_now_ns(&capture_this_thread->clock);
	counters->is_open = span->query && layer_query_begin(context->layer, span->query) == 0;
	if (counters->has_opened)
		pay(counters, &counters->beginning, start_ns);
	counters->has_opened = true;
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
	uint64_t start_ns = capture_clock_now_ns(&capture_this_thread->clock);
	int status = layer_query_end(context->layer, span->query);

	pay(counters, &counters->ending, start_ns);
	counters->is_open = false;
	if (status)
		return PQ_CALL_COUNTERS_FAILED;
	span->number = number;
	counters->begun++;
	return PQ_CALL_COUNTERS_FOLLOW;
}
