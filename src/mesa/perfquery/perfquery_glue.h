/* SPDX-License-Identifier: MIT */

/* Serves GL_INTEL_performance_query, GL_AMD_performance_monitor and the HUD
 * of crocus and iris with libperfquery, in the driver's own batches.
 */

#ifndef PERFQUERY_GLUE_H
#define PERFQUERY_GLUE_H

#include <perfquery/perfquery.h>

#include "pipe/p_context.h"
#include "pipe/p_defines.h"
#include "util/simple_mtx.h"

#include "perfquery/gl/layout.h"
#include "perfquery/gl/listing.h"
#include "perfquery/oa/dispatch.h"

/** What a driver-specific query type stands for. */
struct perfquery_entry {
   const char *name;
   unsigned set;
   unsigned counter;
   unsigned group; /**< ~0u if GL is not to list it */
   bool for_hud;
   bool is_listed;
};

struct perfquery_screen {
   struct pq_device *device; /**< NULL if the GPU is not supported */
   unsigned num_sets;

   /** Guards the rest, which is filled in when it is first needed. */
   simple_mtx_t lock;
   struct pq_gl_layout **layouts;
   struct pq_gl_listing *listing;
   struct perfquery_entry *entries;
   unsigned num_entries;
};

struct perfquery_context {
   struct perfquery_screen *screen;
   struct pq_sink sink;
   struct pq_sampler *sampler; /**< NULL until a query is made */

   struct perfquery_context_set {
      unsigned num_instances; /**< of INTEL query objects */

      /** Shared by the set's queries, so that it stays in the CPU's cache. */
      struct pq_result *result;
      const struct perfquery_query *result_owner;
   } * sets;
};

/** A query of one set. */
struct perfquery_query {
   struct perfquery_context *ctx;
   const struct pq_gl_layout *layout;
   struct pq_query *query;
   struct perfquery_context_set *set;
   int error; /**< why there is no result to read, if that is known */
};

struct perfquery_monitor;

/* perfquery_screen.c */

/** Freed with mem_ctx. Asks nothing of the kernel's perf interface. */
struct perfquery_screen *perfquery_screen_create(void *mem_ctx, int fd);

/** NULL past the last set, or if there is no memory. */
const struct pq_gl_layout *
perfquery_screen_get_layout(struct perfquery_screen *screen, unsigned set);

/** The set of the INTEL query with this index, which is its id less 1. */
unsigned perfquery_screen_get_query_set(struct perfquery_screen *screen,
                                        unsigned index);

/** As pq_gl_listing_state_counter_count(). */
unsigned perfquery_screen_state_num_counters(struct perfquery_screen *screen,
                                             unsigned index, unsigned count);

int perfquery_get_group_info(struct perfquery_screen *screen, unsigned index,
                             struct pipe_driver_query_group_info *info);
int perfquery_get_query_info(struct perfquery_screen *screen, unsigned index,
                             struct pipe_driver_query_info *info);

/* perfquery_query.c */

void perfquery_context_finish(struct perfquery_context *ctx);

bool perfquery_query_init(struct perfquery_query *q,
                          struct perfquery_context *ctx, unsigned set);
void perfquery_query_finish(struct perfquery_query *q);

/** A refusal leaves the earlier result. */
bool perfquery_query_begin(struct perfquery_query *q);
bool perfquery_query_end(struct perfquery_query *q);

/** Makes reading fail, until the query begins again. */
void perfquery_query_discard(struct perfquery_query *q);

/** Returns 0, with the result in q->set until another query is read; -EAGAIN;
 * or another error.
 */
int perfquery_query_read(struct perfquery_query *q, bool wait);

/* perfquery_intel.c */

/** Sets the hooks that take a query object. */
void perfquery_init_object_functions(struct pipe_context *pipe);

struct pipe_query *perfquery_new_object(struct perfquery_context *ctx,
                                        unsigned query);
void perfquery_get_set_info(struct perfquery_context *ctx, unsigned query,
                            const char **name, uint32_t *data_size,
                            uint32_t *n_counters, uint32_t *n_instances);
void perfquery_get_counter_info(struct perfquery_context *ctx, unsigned query,
                                unsigned index, const char **name,
                                const char **desc, uint32_t *offset,
                                uint32_t *data_size, uint32_t *type_enum,
                                uint32_t *data_type_enum, uint64_t *raw_max);

/* perfquery_monitor.c */

struct perfquery_monitor *
perfquery_monitor_create(struct perfquery_context *ctx, unsigned num_types,
                         const unsigned *types);
void perfquery_monitor_destroy(struct perfquery_monitor *monitor);
bool perfquery_monitor_begin(struct perfquery_monitor *monitor);
bool perfquery_monitor_end(struct perfquery_monitor *monitor);
bool perfquery_monitor_get_result(struct perfquery_monitor *monitor, bool wait,
                                  union pipe_numeric_type_union *values);

#endif
