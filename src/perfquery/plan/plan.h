/* The planner, for our own code: it also knows how the sets will be measured. */
#pragma once

#include <perfquery/plan.h>

enum pq_plan_use {
	PQ_PLAN_QUERIES,
	PQ_PLAN_STREAM, /* the sets are sampled for the whole GPU */
};

/* pq_plan_create(), which is for queries. */
int
pq_plan_create_for(struct pq_catalog *catalog, const char *const *names, size_t count,
		   enum pq_plan_use use, struct pq_plan **out);

/* The same for names that commas separate. */
int
pq_plan_create_from_list(struct pq_catalog *catalog, const char *list, enum pq_plan_use use,
			 struct pq_plan **out);

/* For those who count one set: gives the plan's, or -ENOENT, logged. Destroys the plan. */
int
pq_plan_take_only_set(struct pq_plan *plan, const struct pq_metric_set **out);

/* The last two in one. */
int
pq_plan_find_only_set(struct pq_catalog *catalog, const char *list, enum pq_plan_use use,
		      const struct pq_metric_set **out);
