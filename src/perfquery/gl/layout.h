/*
 * How sets look through GL_INTEL_performance_query and GL_AMD_performance_monitor, whether the
 * layer serves them or a patched driver does.
 *
 * A catalog's set number n is INTEL query n + 1 and AMD group n, named by its title. Its counter
 * number n is likewise INTEL counter n + 1 and AMD counter n. PerfqueryFlags comes last.
 */
#pragma once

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
 */
void
pq_gl_layout_write_counter(const struct pq_gl_layout *layout, struct pq_result *result,
			   uint32_t extra_flags, size_t index, void *to);

/* Writes an INTEL query's data_size_bytes. */
void
pq_gl_layout_write(const struct pq_gl_layout *layout, struct pq_result *result,
		   uint32_t extra_flags, void *data);
