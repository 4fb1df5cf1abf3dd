/* The objects that both extensions are made of. */
#include "layer/gl/context.h"
#include "layer/gl/sink.h"
#include "perfquery/source.h"

const struct pq_gl_layout *
layer_gl_get_layout(struct layer_gl_context *context, size_t set_index)
{
	const struct pq_metric_set *set;

	if (set_index >= context->sets.count)
		return NULL;

	struct pq_gl_layout **layout = &context->sets.items[set_index].layout;
	if (!*layout &&
	    pq_catalog_get_set(pq_sampler_get_catalog(context->sampler), set_index, &set) == 0)
		pq_gl_layout_create(set, layout);
	return *layout;
}

struct layer_query *
layer_query_create(struct layer_gl_context *context, size_t set_index)
{
	const struct pq_gl_layout *layout = layer_gl_get_layout(context, set_index);
	struct layer_query *query = layout ? calloc(1, sizeof(*query)) : NULL;

	if (!query)
		return NULL;
	query->layout = layout;
	query->set_index = set_index;
	if (pq_query_create(context->sampler, layout->set, &query->query) == 0 &&
	    pq_result_create(layout->set, &query->result) == 0)
		return query;
	layer_query_destroy(query);
	return NULL;
}

void
layer_query_destroy(struct layer_query *query)
{
	if (!query)
		return;
	pq_query_destroy(query->query);
	pq_result_destroy(query->result);
	free(query);
}

int
layer_query_begin(struct layer_gl_context *context, struct layer_query *query)
{
	int ret = pq_gl_begin_query(&query->query);

	query->was_refused = ret && !query->is_active;
	if (ret)
		return ret;
	query->is_active = true;
	query->is_ready = false;
	query->error = 0;
	query->side_submissions = layer_sink_count_side_submissions(context->sink);
	return 0;
}

int
layer_query_end(struct layer_gl_context *context, struct layer_query *query)
{
	/* The program has missed the refusal, and would take the earlier result for a new one. */
	if (query->was_refused) {
		query->error = -EINVAL;
		return query->error;
	}

	bool was_active = query->is_active;
	int ret = pq_query_end(query->query);

	if (!was_active || query->query->state == PQ_QUERY_OPEN)
		return ret;
	query->is_active = false;
	query->error = ret;
	query->finish_count = context->finish_count;
	query->extra_flags =
		query->side_submissions == layer_sink_count_side_submissions(context->sink)
			? 0
			: PQ_RESULT_INCOMPLETE;
	return ret;
}

int
layer_query_read(struct layer_query *query, bool wait)
{
	if (query->error || query->is_ready)
		return query->error;

	int ret = (wait ? pq_query_wait : pq_query_poll)(query->query, query->result);
	query->is_ready = ret == 0;
	return ret;
}

GLuint
layer_names_add(struct layer_names *names, void *object)
{
	while (names->first_free < names->count && names->items[names->first_free])
		names->first_free++;
	if (names->first_free == names->count && !array_push(names, NULL))
		return 0;
	names->items[names->first_free] = object;
	return names->first_free + 1;
}

void *
layer_names_find(const struct layer_names *names, GLuint name)
{
	return name && name <= names->count ? names->items[name - 1] : NULL;
}

void
layer_names_remove(struct layer_names *names, GLuint name)
{
	names->items[name - 1] = NULL;
	names->first_free = MIN(names->first_free, name - 1);
}

size_t
layer_copy_string(char *to, size_t size, const char *text)
{
	if (!to || !size)
		return 0;

	size_t length = strnlen(text, size - 1);
	memcpy(to, text, length);
	to[length] = '\0';
	return length;
}
