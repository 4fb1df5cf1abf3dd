/* SPDX-License-Identifier: MIT */

/* Batch queries, which serve GL_AMD_performance_monitor and the HUD. */

#include <errno.h>
#include <stdlib.h>

#include "main/mtypes.h"
#include "util/ralloc.h"

#include "perfquery_glue.h"

struct perfquery_value {
   const struct perfquery_entry *entry;
   struct perfquery_query *query;
};

struct perfquery_monitor {
   struct perfquery_query *queries; /**< one for each set in use */
   unsigned num_queries;
   unsigned num_values;
   struct perfquery_value values[];
};

static bool
add_value(struct perfquery_monitor *monitor, struct perfquery_context *ctx,
          unsigned index)
{
   if (index >= ctx->screen->num_entries)
      return false;

   struct perfquery_value *value = &monitor->values[monitor->num_values];
   value->entry = &ctx->screen->entries[index];

   for (unsigned i = monitor->num_values; i-- && !value->query;) {
      if (monitor->values[i].entry->set == value->entry->set)
         value->query = monitor->values[i].query;
   }
   if (!value->query) {
      value->query = &monitor->queries[monitor->num_queries];
      if (!perfquery_query_init(value->query, ctx, value->entry->set))
         return false;
      monitor->num_queries++;
   }
   monitor->num_values++;
   return true;
}

struct perfquery_monitor *
perfquery_monitor_create(struct perfquery_context *ctx, unsigned num_types,
                         const unsigned *types)
{
   struct perfquery_monitor *monitor = rzalloc_size(
      NULL, sizeof(*monitor) + num_types * sizeof(*monitor->values));
   if (!monitor)
      return NULL;

   monitor->queries = ralloc_array(monitor, struct perfquery_query, num_types);

   for (unsigned i = 0; i < num_types; i++) {
      if (!monitor->queries ||
          !add_value(monitor, ctx, types[i] - PIPE_QUERY_DRIVER_SPECIFIC)) {
         perfquery_monitor_destroy(monitor);
         return NULL;
      }
   }
   return monitor;
}

void
perfquery_monitor_destroy(struct perfquery_monitor *monitor)
{
   for (unsigned i = 0; i < monitor->num_queries; i++)
      perfquery_query_finish(&monitor->queries[i]);
   ralloc_free(monitor);
}

static bool
fits_together(const struct perfquery_monitor *monitor)
{
   for (unsigned i = 0; i < monitor->num_queries; i++) {
      for (unsigned j = 0; j < i; j++) {
         if (!pq_gl_layouts_fit_together(monitor->queries[i].layout,
                                         monitor->queries[j].layout))
            return false;
      }
   }
   return true;
}

/* To a GL client a refusal means that its counters do not fit together, and
 * apitrace tries again for ever with a single one. So for any other cause it
 * gets an incomplete result. The HUD would plot that, and can take a refusal.
 */
bool
perfquery_monitor_begin(struct perfquery_monitor *monitor)
{
   if (!fits_together(monitor))
      return false;

   for (unsigned i = 0; i < monitor->num_queries; i++) {
      if (perfquery_query_begin(&monitor->queries[i]))
         continue;
      perfquery_query_discard(&monitor->queries[i]);
      if (!monitor->values[0].entry->for_hud)
         continue;
      while (i--)
         perfquery_query_end(&monitor->queries[i]);
      return false;
   }
   return true;
}

bool
perfquery_monitor_end(struct perfquery_monitor *monitor)
{
   bool success = true;

   for (unsigned i = 0; i < monitor->num_queries; i++)
      success &= perfquery_query_end(&monitor->queries[i]);
   return success;
}

static union pipe_numeric_type_union
get_value(const struct perfquery_value *value)
{
   const struct perfquery_query *q = value->query;
   const unsigned index = value->entry->counter;
   const struct pq_gl_counter *counter = &q->layout->counters[index];
   union pipe_numeric_type_union result = {0};

   /* There is no way to raise an error from here, and a program that polls
    * for a result which the GPU dropped would never stop.
    */
   pq_gl_layout_write_counter(
      q->layout, q->set->result_owner == q ? q->set->result : NULL, 0, index,
      &result);
   if (counter->amd_type == GL_PERCENTAGE_AMD)
      result.f = CLAMP(result.f, 0.0f, 100.0f);
   if (value->entry->for_hud && counter->size_bytes == sizeof(float))
      result.u64 = MAX2(result.f, 0.0f) * 1000.0 + 0.5;
   return result;
}

bool
perfquery_monitor_get_result(struct perfquery_monitor *monitor, bool wait,
                             union pipe_numeric_type_union *values)
{
   for (unsigned i = 0; i < monitor->num_queries; i++) {
      struct perfquery_query *q = &monitor->queries[i];

      if (perfquery_query_read(q, wait) != -EAGAIN)
         continue;

      /* Polling must come to an end. The HUD's frame is flushed anyway. */
      if (!monitor->values[0].entry->for_hud)
         pq_sampler_flush(q->ctx->sampler);
      return false;
   }

   for (unsigned i = 0; i < monitor->num_values; i++)
      values[i] = get_value(&monitor->values[i]);
   return true;
}
