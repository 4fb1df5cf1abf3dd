/* SPDX-License-Identifier: MIT */

/* What the two extensions share: a query of one set. */

#include <errno.h>

#include "perfquery_glue.h"

static bool
ensure_sampler(struct perfquery_context *ctx)
{
   const struct pq_sampler_options options = {
      .size = sizeof(options),
      .sink = &ctx->sink,
      .flags = PQ_SAMPLER_DRAIN_THREAD,
   };

   return ctx->sampler ||
          pq_sampler_create(ctx->screen->device, &options, &ctx->sampler) == 0;
}

void
perfquery_context_finish(struct perfquery_context *ctx)
{
   pq_sampler_destroy(ctx->sampler);
   for (unsigned i = 0; i < ctx->screen->num_sets; i++)
      pq_result_destroy(ctx->sets[i].result);
}

bool
perfquery_query_init(struct perfquery_query *q, struct perfquery_context *ctx,
                     unsigned set)
{
   *q = (struct perfquery_query){
      .ctx = ctx,
      .set = &ctx->sets[set],
      .layout = perfquery_screen_get_layout(ctx->screen, set),
   };

   return q->layout && ensure_sampler(ctx) &&
          (q->set->result ||
           pq_result_create(q->layout->set, &q->set->result) == 0) &&
          pq_query_create(ctx->sampler, q->layout->set, &q->query) == 0;
}

void
perfquery_query_discard(struct perfquery_query *q)
{
   if (q->set->result_owner == q)
      q->set->result_owner = NULL;
   q->error = -EINVAL;
}

void
perfquery_query_finish(struct perfquery_query *q)
{
   perfquery_query_discard(q);
   pq_query_destroy(q->query);
}

bool
perfquery_query_begin(struct perfquery_query *q)
{
   if (pq_gl_begin_query(&q->query))
      return false;

   perfquery_query_discard(q);
   q->error = 0;
   return true;
}

bool
perfquery_query_end(struct perfquery_query *q)
{
   if (!q->error)
      q->error = pq_query_end(q->query);
   return !q->error;
}

int
perfquery_query_read(struct perfquery_query *q, bool wait)
{
   if (q->error || q->set->result_owner == q)
      return q->error;

   int ret = wait ? pq_query_wait(q->query, q->set->result)
                  : pq_query_poll(q->query, q->set->result);
   if (ret == 0)
      q->set->result_owner = q;
   return ret;
}
