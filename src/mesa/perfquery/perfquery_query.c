/* SPDX-License-Identifier: MIT */

/* What the two extensions share: a query of one set. */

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

bool
perfquery_query_init(struct perfquery_query *q, struct perfquery_context *ctx,
                     unsigned set)
{
   *q = (struct perfquery_query){
      .ctx = ctx,
      .layout = perfquery_screen_get_layout(ctx->screen, set),
   };

   if (q->layout && ensure_sampler(ctx) &&
       pq_query_create(ctx->sampler, q->layout->set, &q->query) == 0 &&
       pq_result_create(q->layout->set, &q->result) == 0)
      return true;

   perfquery_query_finish(q);
   return false;
}

void
perfquery_query_finish(struct perfquery_query *q)
{
   pq_query_destroy(q->query);
   pq_result_destroy(q->result);
}

bool
perfquery_query_begin(struct perfquery_query *q)
{
   q->has_result = false;
   q->dispatches_at_begin = q->ctx->num_dispatches;
   return pq_query_begin(q->query) == 0;
}

bool
perfquery_query_end(struct perfquery_query *q)
{
   const bool missed_work = q->ctx->num_dispatches != q->dispatches_at_begin;

   q->extra_flags = missed_work ? PQ_RESULT_INCOMPLETE : 0;
   return pq_query_end(q->query) == 0;
}

int
perfquery_query_read(struct perfquery_query *q, bool wait)
{
   if (q->has_result)
      return 0;

   int ret = wait ? pq_query_wait(q->query, q->result)
                  : pq_query_poll(q->query, q->result);
   q->has_result = ret == 0;
   return ret;
}
