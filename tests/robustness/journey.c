#include "journey.h"

#include <errno.h>

#include "util/util.h"

#define MAX_QUERIES 1000

/* What the simulator's results may say and still be held to the exact value. */
#define HARMLESS                                                                                   \
	(PQ_RESULT_SIMULATED | PQ_RESULT_PREEMPTED | PQ_RESULT_SEPARATE_BATCH |                    \
	 PQ_RESULT_FREQUENCY_CHANGED)

int
traveller_start(struct traveller *traveller, struct pq_device *device, const char *set,
		uint32_t flags)
{
	int ret = pq_batch_create(device, &traveller->batch);

	if (ret)
		return ret;

	const struct pq_sampler_options options = { sizeof(options),
						    pq_batch_get_sink(traveller->batch), flags };
	ret = pq_sampler_create(device, &options, &traveller->sampler);
	if (!ret)
		ret = pq_catalog_find_set(pq_device_get_catalog(device), set, &traveller->set);
	return ret ? ret : pq_result_create(traveller->set, &traveller->result);
}

static int
check_vertices(struct traveller *traveller, struct pq_query *query, uint32_t vertices)
{
	size_t index;
	uint64_t value;

	int ret = pq_query_wait(query, traveller->result);
	if (!ret)
		ret = pq_metric_set_find_counter(traveller->set, "IaVertices", &index);
	if (ret)
		return ret;
	if (pq_result_get_uint64(traveller->result, index, &value))
		return pq_result_get_reason(traveller->result, index) ? -ENODATA
								      : JOURNEY_WRONG_VALUE;
	if (value == vertices)
		return 0;
	return pq_result_get_flags(traveller->result) & ~HARMLESS ? -ENODATA : JOURNEY_WRONG_VALUE;
}

int
traveller_measure(struct traveller *traveller, size_t count, uint32_t vertices)
{
	/* 3DSTATE_VF_TOPOLOGY and 3DPRIMITIVE, for a list of triangles. */
	const uint32_t draw[] = { 0x784b0000, 4, 0x7b000005, 4, vertices, 0, 1, 0, 0 };
	struct pq_query *queries[MAX_QUERIES] = { NULL };
	int ret = 0;

	count = MIN(count, MAX_QUERIES);
	for (size_t i = 0; !ret && i < count; i++) {
		ret = pq_query_create(traveller->sampler, traveller->set, &queries[i]);
		if (!ret)
			ret = pq_query_begin(queries[i]);
	}
	if (!ret)
		ret = pq_batch_emit(traveller->batch, draw, ARRAY_SIZE(draw));
	for (size_t i = 0; !ret && i < count; i++)
		ret = pq_query_end(queries[i]);
	for (size_t i = 0; !ret && i < count; i++)
		ret = check_vertices(traveller, queries[i], vertices);
	for (size_t i = 0; i < count; i++)
		pq_query_destroy(queries[i]);
	return ret;
}

void
traveller_stop(struct traveller *traveller)
{
	pq_result_destroy(traveller->result);
	pq_sampler_destroy(traveller->sampler);
	pq_batch_destroy(traveller->batch);
	*traveller = (struct traveller){ 0 };
}
