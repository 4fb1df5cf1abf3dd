/* SPDX-License-Identifier: MIT */

/* GL_INTEL_performance_query. */

#include <errno.h>
#include <stdlib.h>

#include "main/mtypes.h"

#include "perfquery_glue.h"

struct perfquery_object {
   struct gl_perf_query_object base;
   struct perfquery_query query;
   bool was_refused; /**< its last Begin */
};

static struct perfquery_query *
query_of(struct pipe_query *object)
{
   return &((struct perfquery_object *)object)->query;
}

void
perfquery_get_set_info(struct perfquery_context *ctx, unsigned query,
                       const char **name, uint32_t *data_size,
                       uint32_t *n_counters, uint32_t *n_instances)
{
   const unsigned set = perfquery_screen_get_query_set(ctx->screen, query);
   const struct pq_gl_layout *layout =
      perfquery_screen_get_layout(ctx->screen, set);

   *name = layout ? pq_metric_set_get_info(layout->set)->title : "";
   *data_size = layout ? layout->data_size_bytes : 0;
   *n_counters = layout ? perfquery_screen_state_num_counters(
                             ctx->screen, query, layout->counter_count)
                        : 0;
   *n_instances = ctx->sets[set].num_instances;
}

static enum pipe_perf_counter_type
to_pipe_type(GLenum type)
{
   switch (type) {
   case GL_PERFQUERY_COUNTER_DURATION_NORM_INTEL:
      return PIPE_PERF_COUNTER_TYPE_DURATION_NORM;
   case GL_PERFQUERY_COUNTER_DURATION_RAW_INTEL:
      return PIPE_PERF_COUNTER_TYPE_DURATION_RAW;
   case GL_PERFQUERY_COUNTER_THROUGHPUT_INTEL:
      return PIPE_PERF_COUNTER_TYPE_THROUGHPUT;
   case GL_PERFQUERY_COUNTER_RAW_INTEL:
      return PIPE_PERF_COUNTER_TYPE_RAW;
   case GL_PERFQUERY_COUNTER_TIMESTAMP_INTEL:
      return PIPE_PERF_COUNTER_TYPE_TIMESTAMP;
   default:
      return PIPE_PERF_COUNTER_TYPE_EVENT;
   }
}

void
perfquery_get_counter_info(struct perfquery_context *ctx, unsigned query,
                           unsigned index, const char **name,
                           const char **desc, uint32_t *offset,
                           uint32_t *data_size, uint32_t *type_enum,
                           uint32_t *data_type_enum, uint64_t *raw_max)
{
   const unsigned set = perfquery_screen_get_query_set(ctx->screen, query);
   const struct pq_gl_layout *layout =
      perfquery_screen_get_layout(ctx->screen, set);
   /* Mesa has checked the index against the number that we have stated. */
   const struct pq_gl_counter *counter =
      &layout->counters[MIN2(index, layout->counter_count - 1)];

   *name = counter->name;
   *desc = counter->description;
   *offset = counter->offset_bytes;
   *data_size = counter->size_bytes;
   *type_enum = to_pipe_type(counter->intel_type);
   *data_type_enum = counter->size_bytes == sizeof(float)
                        ? PIPE_PERF_COUNTER_DATA_TYPE_FLOAT
                        : PIPE_PERF_COUNTER_DATA_TYPE_UINT64;
   *raw_max = counter->max_per_second;
}

struct pipe_query *
perfquery_new_object(struct perfquery_context *ctx, unsigned query)
{
   const unsigned set = perfquery_screen_get_query_set(ctx->screen, query);
   struct perfquery_object *object = calloc(1, sizeof(*object));

   if (!object || !perfquery_query_init(&object->query, ctx, set)) {
      free(object);
      return NULL;
   }

   /* So that get_object_data() is asked even if no Begin has succeeded. */
   object->base.Used = true;
   ctx->sets[set].num_instances++;
   return (struct pipe_query *)object;
}

static void
delete_object(struct pipe_context *pipe, struct pipe_query *q)
{
   struct perfquery_object *object = (struct perfquery_object *)q;

   object->query.set->num_instances--;
   perfquery_query_finish(&object->query);
   free(object);
}

static bool
begin_object(struct pipe_context *pipe, struct pipe_query *q)
{
   struct perfquery_object *object = (struct perfquery_object *)q;

   object->was_refused = !perfquery_query_begin(&object->query);
   return !object->was_refused;
}

static void
end_object(struct pipe_context *pipe, struct pipe_query *q)
{
   /* If this fails, so does reading. */
   perfquery_query_end(query_of(q));
}

/* The core also asks for a wait before it reuses or deletes an object, which
 * the library does not need. So the wait is left to get_object_data().
 */
static void
wait_object(struct pipe_context *pipe, struct pipe_query *q)
{
}

static bool
is_object_ready(struct pipe_context *pipe, struct pipe_query *q)
{
   struct perfquery_object *object = (struct perfquery_object *)q;

   /* After a refusal the core asks only if End has been called regardless.
    * That program would take the earlier result for a new one.
    */
   if (object->was_refused)
      perfquery_query_discard(&object->query);
   return perfquery_query_read(&object->query, false) != -EAGAIN;
}

static bool
get_object_data(struct pipe_context *pipe, struct pipe_query *object,
                size_t data_size, uint32_t *data, uint32_t *bytes_written)
{
   struct perfquery_query *q = query_of(object);

   if (data_size < q->layout->data_size_bytes)
      return false;

   /* Clients ignore the error, so the data itself must say that it is none. */
   int ret = perfquery_query_read(q, true);
   pq_gl_layout_write(q->layout, ret ? NULL : q->set->result, 0, data);
   if (ret != -EINVAL)
      *bytes_written = q->layout->data_size_bytes;
   return ret == 0;
}

void
perfquery_init_object_functions(struct pipe_context *pipe)
{
   pipe->begin_intel_perf_query = begin_object;
   pipe->end_intel_perf_query = end_object;
   pipe->delete_intel_perf_query = delete_object;
   pipe->wait_intel_perf_query = wait_object;
   pipe->is_intel_perf_query_ready = is_object_ready;
   pipe->get_intel_perf_query_data = get_object_data;
}
