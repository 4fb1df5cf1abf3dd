/*
 * How sets look through GL_INTEL_performance_query and GL_AMD_performance_monitor, whether the
 * layer serves them or a patched driver does.
 *
 * A set is named by its title; listing.h gives its ids. Its counter number n is INTEL counter n + 1
 * and AMD counter n. PerfqueryFlags comes last.
 */
#pragma once

#include <perfquery/query.h>

#include "perfquery/result-private.h"

struct pq_gl_counter {
	const char *name;
	const char *description;
	uint32_t offset_bytes;	  /* in an INTEL query's data */
	uint32_t size_bytes;	  /* 8 for an integer, 4 for a float */
	uint32_t intel_type;	  /* GL_PERFQUERY_COUNTER_*_INTEL */
	uint32_t intel_data_type; /* GL_PERFQUERY_COUNTER_DATA_*_INTEL */
	uint32_t amd_type;	  /* GL_UNSIGNED_INT64_AMD, GL_PERCENTAGE_AMD or GL_FLOAT */
	uint64_t max_per_second;  /* 0 if unknown */
};

struct pq_gl_layout {
	const struct pq_metric_set *set;
	uint32_t data_size_bytes;
	uint32_t counter_count; /* with the flags */
	struct pq_gl_counter counters[];
};

/* Release *out with free(). */
int
pq_gl_layout_create(const struct pq_metric_set *set, struct pq_gl_layout **out);

/*
 * Writes one counter's size_bytes, at any alignment. GL has no null: an unknown value is written
 * as 0, and unless it is a ratio of nothing, the flags then include PQ_RESULT_INCOMPLETE.
 * @result is NULL for a query that failed, all of whose values are unknown.
 */
void
pq_gl_layout_write_counter(const struct pq_gl_layout *layout, struct pq_result *result,
			   uint32_t extra_flags, size_t index, void *to);

/* Writes an INTEL query's data_size_bytes. */
void
pq_gl_layout_write(const struct pq_gl_layout *layout, struct pq_result *result,
		   uint32_t extra_flags, void *data);

/* Whether the GPU can count both sets at once. */
bool
pq_gl_layouts_fit_together(const struct pq_gl_layout *a, const struct pq_gl_layout *b);

/*
 * As pq_query_begin(), but a refusal leaves the earlier result, since a GL command that fails
 * changes nothing. It may put another query in *query.
 */
int
pq_gl_begin_query(struct pq_query **query);
