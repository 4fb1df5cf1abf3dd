/* GL_INTEL_performance_query. Where its text is silent, this does as Mesa does. */
#include "layer/gl/context.h"

#define SET_OUTPUT(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

static size_t
get_set_index(struct layer_gl_context *context, GLuint query_id)
{
	return context->listing ? pq_gl_listing_get_query_set(context->listing, query_id)
				: PQ_GL_NO_SET;
}

/* These raise the error, and return NULL, for a wrong id. */
static const struct pq_gl_layout *
find_layout(struct layer_gl_context *context, GLuint query_id)
{
	const struct pq_gl_layout *layout =
		layer_gl_get_layout(context, get_set_index(context, query_id));

	if (!layout)
		layer_gl_raise(context, GL_INVALID_VALUE, "no performance query has this id");
	return layout;
}

static struct layer_query *
find_query(struct layer_gl_context *context, GLuint handle)
{
	struct layer_query *query = layer_names_find(&context->queries, handle);

	if (!query)
		layer_gl_raise(context, GL_INVALID_VALUE, "no performance query has this handle");
	return query;
}

static bool
has_output(struct layer_gl_context *context, GLuint *output)
{
	if (output)
		*output = 0;
	else
		layer_gl_raise(context, GL_INVALID_VALUE,
			       "an output of the performance query call is NULL");
	return output;
}

static void
layer_glGetFirstPerfQueryIdINTEL(GLuint *query_id)
{
	LAYER_ENTER(glGetFirstPerfQueryIdINTEL, query_id)
	if (!has_output(context, query_id))
		return;
	if (context->sets.count)
		*query_id = 1;
	else
		layer_gl_raise(context, GL_INVALID_OPERATION, layer_last_error());
}

static void
layer_glGetNextPerfQueryIdINTEL(GLuint query_id, GLuint *next_id)
{
	LAYER_ENTER(glGetNextPerfQueryIdINTEL, query_id, next_id)
	if (has_output(context, next_id) && find_layout(context, query_id))
		*next_id = pq_gl_listing_get_next_query(context->listing, query_id);
}

static void
layer_glGetPerfQueryIdByNameINTEL(GLchar *name, GLuint *query_id)
{
	LAYER_ENTER(glGetPerfQueryIdByNameINTEL, name, query_id)
	if (!has_output(context, query_id))
		return;
	if (name && context->listing)
		*query_id = pq_gl_listing_find_query(context->listing, name);
	if (!*query_id)
		layer_gl_raise(context, GL_INVALID_VALUE, "no performance query has this name");
}

static void
layer_glGetPerfQueryInfoINTEL(GLuint query_id, GLuint name_size, GLchar *name, GLuint *data_size,
			      GLuint *counter_count, GLuint *instance_count, GLuint *capabilities)
{
	LAYER_ENTER(glGetPerfQueryInfoINTEL, query_id, name_size, name, data_size, counter_count,
		    instance_count, capabilities)

	const struct pq_gl_layout *layout = find_layout(context, query_id);
	if (!layout)
		return;
	layer_copy_string(name, name_size, layout->set->info.title);
	SET_OUTPUT(data_size, layout->data_size_bytes);
	SET_OUTPUT(counter_count, pq_gl_listing_state_counter_count(context->listing, query_id,
								    layout->counter_count));
	SET_OUTPUT(instance_count, context->sets.items[get_set_index(context, query_id)].instances);
	SET_OUTPUT(capabilities, GL_PERFQUERY_SINGLE_CONTEXT_INTEL);
}

static void
layer_glGetPerfCounterInfoINTEL(GLuint query_id, GLuint counter_id, GLuint name_size, GLchar *name,
				GLuint description_size, GLchar *description, GLuint *offset,
				GLuint *data_size, GLuint *type, GLuint *data_type,
				GLuint64 *max_per_second)
{
	LAYER_ENTER(glGetPerfCounterInfoINTEL, query_id, counter_id, name_size, name,
		    description_size, description, offset, data_size, type, data_type,
		    max_per_second)

	const struct pq_gl_layout *layout = find_layout(context, query_id);
	if (!layout)
		return;
	if (!counter_id || counter_id > layout->counter_count) {
		layer_gl_raise(context, GL_INVALID_VALUE,
			       "the performance query has no counter with this id");
		return;
	}

	const struct pq_gl_counter *counter = &layout->counters[counter_id - 1];
	layer_copy_string(name, name_size, counter->name);
	layer_copy_string(description, description_size, counter->description);
	SET_OUTPUT(offset, counter->offset_bytes);
	SET_OUTPUT(data_size, counter->size_bytes);
	SET_OUTPUT(type, counter->intel_type);
	SET_OUTPUT(data_type, counter->intel_data_type);
	SET_OUTPUT(max_per_second, counter->max_per_second);
}

static void
layer_glCreatePerfQueryINTEL(GLuint query_id, GLuint *handle)
{
	LAYER_ENTER(glCreatePerfQueryINTEL, query_id, handle)
	if (!has_output(context, handle) || !find_layout(context, query_id))
		return;

	struct layer_query *query = layer_query_create(context, get_set_index(context, query_id));
	*handle = query ? layer_names_add(&context->queries, query) : 0;
	if (*handle) {
		context->sets.items[query->set_index].instances++;
		return;
	}
	layer_query_destroy(query);
	layer_gl_raise(context, GL_OUT_OF_MEMORY, "no memory for a performance query");
}

static void
layer_glDeletePerfQueryINTEL(GLuint handle)
{
	LAYER_ENTER(glDeletePerfQueryINTEL, handle)

	struct layer_query *query = find_query(context, handle);
	if (!query)
		return;
	context->sets.items[query->set_index].instances--;
	layer_names_remove(&context->queries, handle);
	layer_query_destroy(query);
}

static void
layer_glBeginPerfQueryINTEL(GLuint handle)
{
	LAYER_ENTER(glBeginPerfQueryINTEL, handle)

	struct layer_query *query = find_query(context, handle);
	if (query && layer_query_begin(context, query))
		layer_gl_raise(context, GL_INVALID_OPERATION, layer_last_error());
}

static void
layer_glEndPerfQueryINTEL(GLuint handle)
{
	LAYER_ENTER(glEndPerfQueryINTEL, handle)

	struct layer_query *query = find_query(context, handle);
	if (query && layer_query_end(context, query))
		layer_gl_raise(context, GL_INVALID_OPERATION, layer_last_error());
}

static void
layer_glGetPerfQueryDataINTEL(GLuint handle, GLuint flags, GLsizei data_size, void *data,
			      GLuint *bytes_written)
{
	LAYER_ENTER(glGetPerfQueryDataINTEL, handle, flags, data_size, data, bytes_written)

	struct layer_query *query =
		has_output(context, bytes_written) ? find_query(context, handle) : NULL;
	if (!query)
		return;
	/* All or nothing: part of a result would lack the flags, which come last. */
	if (!data || data_size < (GLsizei)query->layout->data_size_bytes) {
		layer_gl_raise(context, GL_INVALID_VALUE,
			       "the data is NULL, or smaller than the performance query's");
		return;
	}

	int ret = layer_query_read(query, flags == GL_PERFQUERY_WAIT_INTEL ||
						  layer_query_is_due(context, query));
	if (ret == -EAGAIN && flags == GL_PERFQUERY_FLUSH_INTEL)
		pq_sampler_flush(context->sampler);
	if (ret == -EAGAIN)
		return;
	/* Clients ignore the error, so the data itself must say that it is none. */
	pq_gl_layout_write(query->layout, ret ? NULL : query->result, query->extra_flags, data);
	if (ret)
		layer_gl_raise(context, GL_INVALID_OPERATION, layer_last_error());
	if (ret != -EINVAL)
		*bytes_written = query->layout->data_size_bytes;
}

#define ENTRY_POINTS(X)                                                                            \
	X(glGetFirstPerfQueryIdINTEL)                                                              \
	X(glGetNextPerfQueryIdINTEL)                                                               \
	X(glGetPerfQueryIdByNameINTEL)                                                             \
	X(glGetPerfQueryInfoINTEL)                                                                 \
	X(glGetPerfCounterInfoINTEL)                                                               \
	X(glCreatePerfQueryINTEL)                                                                  \
	X(glDeletePerfQueryINTEL)                                                                  \
	X(glBeginPerfQueryINTEL) X(glEndPerfQueryINTEL) X(glGetPerfQueryDataINTEL)

LAYER_DEFINE_HOOKS(layer_intel_hooks, ENTRY_POINTS);
