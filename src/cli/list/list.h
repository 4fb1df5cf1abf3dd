#pragma once

#include "analysis/output.h"

enum list_rank {
	LIST_EXACT,
	LIST_IN_NAME,
	LIST_ELSEWHERE,
	LIST_NO_MATCH,
};

struct list_entry {
	const struct pq_metric_set *set;
	const struct pq_counter *counter;
	enum list_rank rank;
	size_t order;
};

/* In order of platform, then set. */
struct listing {
	struct list_entry *items;
	size_t count, capacity;
};

void
list_print_json(const struct listing *listing);
void
list_print_csv(const struct listing *listing);

/* Three tables for people: of platforms, of one platform's sets, and of counters. */
void
list_print_platforms(const struct listing *listing);
void
list_print_sets(const struct listing *listing);
void
list_print_counters(struct listing *listing, bool has_many_platforms);
