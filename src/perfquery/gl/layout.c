#include "perfquery/gl/layout.h"

#include <GL/perfquery.h>

#include "perfquery/source.h"

#define GL_FLOAT 0x1406

static uint32_t
intel_type_of(const struct pq_counter *counter, bool is_percent)
{
	switch (counter->semantic) {
	case PQ_SEMANTIC_DURATION:
		return is_percent ? GL_PERFQUERY_COUNTER_DURATION_NORM_INTEL
				  : GL_PERFQUERY_COUNTER_DURATION_RAW_INTEL;
	case PQ_SEMANTIC_THROUGHPUT:
		return GL_PERFQUERY_COUNTER_THROUGHPUT_INTEL;
	case PQ_SEMANTIC_RAW:
		return GL_PERFQUERY_COUNTER_RAW_INTEL;
	case PQ_SEMANTIC_TIMESTAMP:
		return GL_PERFQUERY_COUNTER_TIMESTAMP_INTEL;
	default:
		return GL_PERFQUERY_COUNTER_EVENT_INTEL;
	}
}

static void
append(struct pq_gl_layout *layout, const struct pq_counter *counter, uint64_t max_per_second)
{
	bool is_float = counter->type == PQ_COUNTER_DOUBLE;
	bool is_percent = is_float && strcmp(counter->unit, "percent") == 0;
	uint32_t size = is_float ? sizeof(float) : sizeof(uint64_t);
	uint32_t offset = ALIGN_UP(layout->data_size_bytes, size);

	layout->counters[layout->counter_count++] = (struct pq_gl_counter){
		.name = counter->title,
		.description = counter->description,
		.offset_bytes = offset,
		.size_bytes = size,
		.intel_type = intel_type_of(counter, is_percent),
		.intel_data_type = is_float ? GL_PERFQUERY_COUNTER_DATA_FLOAT_INTEL
					    : GL_PERFQUERY_COUNTER_DATA_UINT64_INTEL,
		.amd_type = is_percent ? GL_PERCENTAGE_AMD
			    : is_float ? GL_FLOAT
				       : GL_UNSIGNED_INT64_AMD,
		.max_per_second = max_per_second,
	};
	layout->data_size_bytes = offset + size;
}

/* One second at the highest frequency. Haswell counts its clock in one of B and C. */
static void
fill_one_second(struct pq_result *result)
{
	const struct oa_gpu *gpu = &result->set->catalog->sources.gpu;
	struct oa_raw raw = { .values = { [OA_RAW_TIME] = gpu->timestamp_hz,
					  [OA_RAW_CLOCK] = gpu->max_frequency_hz } };

	for (unsigned int i = OA_RAW_B; i < OA_RAW_PERFCNT; i++)
		raw.values[i] = gpu->max_frequency_hz;
	pq_result_set_raw(result, &raw, 0);
}

int
pq_gl_layout_create(const struct pq_metric_set *set, struct pq_gl_layout **out)
{
	static const struct pq_counter flags = {
		.title = GL_PERFQUERY_FLAGS_COUNTER_NAME,
		.description =
			"Why the other values are not exact, as bits: 1 simulated, 2 reports lost, "
			"4 truncated, 8 preempted, 16 shared GPU, 32 frequency changed, "
			"64 multi-pass, 128 separate batch, 256 estimated, 512 implausible, 1024 "
			"incomplete.",
		.unit = "",
		.semantic = PQ_SEMANTIC_RAW,
	};
	size_t count = set->info.counter_count;
	struct pq_gl_layout *layout =
		calloc(1, sizeof(*layout) + (count + 1) * sizeof(layout->counters[0]));
	struct pq_result *second;

	if (!layout || pq_result_create(set, &second)) {
		free(layout);
		return -ENOMEM;
	}
	layout->set = set;
	fill_one_second(second);
	for (size_t i = 0; i < count; i++)
		append(layout, &set->counters[i], pq_result_get_maximum(second, i).integer);
	append(layout, &flags, 0);
	pq_result_destroy(second);
	*out = layout;
	return 0;
}

static void
write_value(const struct pq_gl_counter *counter, const struct oa_value *value, void *to)
{
	if (counter->size_bytes == sizeof(float))
		memcpy(to, &(float){ (float)value->real }, sizeof(float));
	else
		memcpy(to, &value->integer, sizeof(value->integer));
}

void
pq_gl_layout_write_counter(const struct pq_gl_layout *layout, struct pq_result *result,
			   uint32_t extra_flags, size_t index, void *to)
{
	static const struct oa_value unknown;

	if (index + 1 < layout->counter_count) {
		write_value(&layout->counters[index],
			    result ? pq_result_get_values(result) + index : &unknown, to);
		return;
	}

	uint64_t flags = result ? pq_result_get_flags(result) | extra_flags : 0;
	if (!result || result->worst_reason > OA_DIVIDED_BY_ZERO)
		flags |= PQ_RESULT_INCOMPLETE;
	memcpy(to, &flags, sizeof(flags));
}

void
pq_gl_layout_write(const struct pq_gl_layout *layout, struct pq_result *result,
		   uint32_t extra_flags, void *data)
{
	const struct oa_value *values = result ? pq_result_get_values(result) : NULL;
	const struct pq_gl_counter *counters = layout->counters;
	size_t last = layout->counter_count - 1;
	char *bytes = data;

	memset(data, 0, layout->data_size_bytes);
	for (size_t i = 0; values && i < last; i++)
		write_value(&counters[i], &values[i], bytes + counters[i].offset_bytes);
	pq_gl_layout_write_counter(layout, result, extra_flags, last,
				   bytes + counters[last].offset_bytes);
}

bool
pq_gl_layouts_fit_together(const struct pq_gl_layout *a, const struct pq_gl_layout *b)
{
	const char *first = a->set->linked.uuid, *second = b->set->linked.uuid;

	return !*first || !*second || strcmp(first, second) == 0;
}

int
pq_gl_begin_query(struct pq_query **query)
{
	struct pq_query *earlier = *query, *fresh;

	if (earlier->state != PQ_QUERY_ENDED)
		return pq_query_begin(earlier);

	int ret = pq_query_create(earlier->sampler, earlier->set, &fresh);
	if (ret)
		return ret;
	ret = pq_query_begin(fresh);
	*query = ret ? earlier : fresh;
	pq_query_destroy(ret ? fresh : earlier);
	return ret;
}
