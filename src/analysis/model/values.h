/* The telemetry's counters and an engine's own values, for each frame or scope. */
#pragma once

#include "analysis/model/call-log.h"
#include "util/array.h"
#include "util/id-map.h"

/* Those that some sums are of, as they came. A zeroed one is empty. */
struct value_names {
	ARRAY_OF(struct call_value) list; /* the first of each */
	struct id_map index;
};

/* A list, with one for each name. */
struct value_sum {
	struct value_sum *next;
	uint32_t name; /* its place among the names */
	uint32_t flags;
	uint64_t known_count, count;
	uint64_t latest_ns;
	double sum, weight;
};

/* Counts add up, an engine's latest value stands, and others are weighted by GPU time. */
bool
values_add(struct value_sum **sums, struct value_names *names, const struct call_value *value);

/* NaN if it is unknown. */
double
value_sum_get(const struct value_sum *sum);

/* Those of its parts, and whether some are unknown, or it is a mean. */
uint32_t
value_sum_get_flags(const struct value_sum *sum, const struct value_names *names);

void
values_clear(struct value_sum **sums);

void
value_names_release(struct value_names *names);
