/*
 * OA counters of the engine's own context, through GL_INTEL_performance_query where the layer or a
 * patched driver serves it. Stock Mesa's is not used: it can give wrong values with no flag.
 */
#include <GL/perfquery.h>

#include "perfquery/telemetry/telemetry.h"

struct field {
	unsigned int offset, data_type;
};

struct extension_source {
	struct pq_counter_source base;
	PFNGLGETPERFQUERYIDBYNAMEINTELPROC GetPerfQueryIdByNameINTEL;
	PFNGLGETPERFQUERYINFOINTELPROC GetPerfQueryInfoINTEL;
	PFNGLGETPERFCOUNTERINFOINTELPROC GetPerfCounterInfoINTEL;
	PFNGLCREATEPERFQUERYINTELPROC CreatePerfQueryINTEL;
	PFNGLDELETEPERFQUERYINTELPROC DeletePerfQueryINTEL;
	PFNGLBEGINPERFQUERYINTELPROC BeginPerfQueryINTEL;
	PFNGLENDPERFQUERYINTELPROC EndPerfQueryINTEL;
	PFNGLGETPERFQUERYDATAINTELPROC GetPerfQueryDataINTEL;
	unsigned int (*GetError)(void);

	struct pq_device *device; /* which has the set */
	unsigned int queries[PQ_QUERY_COUNT];
	unsigned int polls[PQ_QUERY_COUNT];
	unsigned int data_size;
	char *data;
	size_t count;
	struct field fields[]; /* the named ones, then the flags */
};

static void
begin(struct pq_counter_source *base, size_t query)
{
	struct extension_source *source = (struct extension_source *)base;

	source->polls[query] = 0;
	source->BeginPerfQueryINTEL(source->queries[query]);
}

static void
end(struct pq_counter_source *base, size_t query)
{
	struct extension_source *source = (struct extension_source *)base;

	source->EndPerfQueryINTEL(source->queries[query]);
}

static double
value_of(const struct extension_source *source, const struct field *field)
{
	uint64_t integer;
	float real;

	if (field->data_type == GL_PERFQUERY_COUNTER_DATA_FLOAT_INTEL)
		return *(float *)memcpy(&real, source->data + field->offset, sizeof(real));
	return (double)*(uint64_t *)memcpy(&integer, source->data + field->offset, sizeof(integer));
}

/* A query that failed has only zeros before its flags, and not even a time. */
static bool
has_failed(const struct extension_source *source)
{
	const struct field *flags = &source->fields[source->count];

	for (size_t i = 0; i < flags->offset; i++) {
		if (source->data[i])
			return false;
	}
	return (uint32_t)value_of(source, flags) & PQ_RESULT_INCOMPLETE;
}

/* One that never began looks like a late one, short of taking the engine's glGetError(). */
static bool
read_values(struct pq_counter_source *base, size_t query, bool wait, struct pq_measure *values)
{
	struct extension_source *source = (struct extension_source *)base;
	unsigned int written = 0;

	source->GetPerfQueryDataINTEL(source->queries[query],
				      wait ? GL_PERFQUERY_WAIT_INTEL
					   : GL_PERFQUERY_DONOT_FLUSH_INTEL,
				      (int)source->data_size, source->data, &written);
	if (!written)
		return wait || ++source->polls[query] > PQ_FRAME_RING / 2;
	if (has_failed(source))
		return true;
	for (size_t i = 0; i < source->count; i++)
		values[i] = (struct pq_measure){
			value_of(source, &source->fields[i]), PQ_SOURCE_OA_QUERY,
			(uint32_t)value_of(source, &source->fields[source->count])
		};
	return true;
}

static void
destroy(struct pq_counter_source *base)
{
	struct extension_source *source = (struct extension_source *)base;

	for (size_t i = 0; i < PQ_QUERY_COUNT && source->queries[i]; i++)
		source->DeletePerfQueryINTEL(source->queries[i]);
	pq_device_close(source->device);
	free(source->data);
	free(source);
}

/* The extension numbers counters as the set does. Their titles prove that it is the same set. */
static bool
find_field(struct extension_source *source, unsigned int query, size_t index, const char *title,
	   struct field *field)
{
	char name[256] = "", description[1];
	unsigned int unused;
	uint64_t maximum;

	source->GetPerfCounterInfoINTEL(query, index + 1, sizeof(name), name, sizeof(description),
					description, &field->offset, &unused, &unused,
					&field->data_type, &maximum);
	return strcmp(name, title) == 0;
}

static bool
set_up(struct pq_telemetry *telemetry, const struct pq_metric_set *set,
       struct extension_source *source)
{
#define LOAD(name)                                                                                 \
	(source->name = (__typeof__(source->name))telemetry->options.get_proc_address("gl" #name))
	unsigned int query = 0, counters = 0, unused;
	char name[1];

	if (!LOAD(GetPerfQueryIdByNameINTEL) || !LOAD(GetPerfQueryInfoINTEL) ||
	    !LOAD(GetPerfCounterInfoINTEL) || !LOAD(CreatePerfQueryINTEL) ||
	    !LOAD(DeletePerfQueryINTEL) || !LOAD(BeginPerfQueryINTEL) || !LOAD(EndPerfQueryINTEL) ||
	    !LOAD(GetPerfQueryDataINTEL) || !LOAD(GetError))
		return false;
	/* An error of the engine's own must not pass for a refusal. */
	source->GetError();
	source->GetPerfQueryIdByNameINTEL((char *)set->info.title, &query);
	if (source->GetError() || !query)
		return false;
	source->GetPerfQueryInfoINTEL(query, sizeof(name), name, &source->data_size, &counters,
				      &unused, &unused);
	if (counters != set->info.counter_count + 1 ||
	    !find_field(source, query, counters - 1, GL_PERFQUERY_FLAGS_COUNTER_NAME,
			&source->fields[source->count]))
		return false;
	for (size_t i = 0, index; i < source->count; i++) {
		if (pq_metric_set_find_counter(set, telemetry->options.counters[i], &index) ||
		    !find_field(source, query, index, set->counters[index].title,
				&source->fields[i]))
			return false;
	}
	source->data = malloc(source->data_size);
	for (size_t i = 0; i < PQ_QUERY_COUNT; i++)
		source->CreatePerfQueryINTEL(query, &source->queries[i]);

	/* A refusal must come now, and not as a GL error in the engine's frames. */
	begin(&source->base, 0);
	end(&source->base, 0);
	return source->data && !source->GetError();
}

struct pq_counter_source *
pq_counter_source_create_extension(struct pq_telemetry *telemetry, struct pq_device *device,
				   const struct pq_metric_set *set)
{
	if (!telemetry->options.get_proc_address ||
	    !pq_gl_has_extension(&telemetry->gl, "GL_INTEL_performance_query"))
		return NULL;

	struct extension_source *source =
		calloc(1, sizeof(*source) + (telemetry->counter_count + 1) * sizeof(struct field));
	if (!source)
		return NULL;
	source->base = (struct pq_counter_source){
		.set = set, .begin = begin, .end = end, .read = read_values, .destroy = destroy
	};
	source->count = telemetry->counter_count;
	if (set_up(telemetry, set, source)) {
		source->device = device;
		return &source->base;
	}
	destroy(&source->base);
	return NULL;
}
