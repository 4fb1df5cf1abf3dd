/* The sums behind `report --by total`, `context` and `process`, for `stat`, which takes them live.
 */
#pragma once

#include "analysis/view.h"

enum totals_grouping {
	TOTALS_WHOLE,
	TOTALS_BY_CONTEXT,
	TOTALS_BY_PROCESS,
};

struct total {
	uint32_t key; /* the context or the process */
	uint32_t flags;
	const struct oa_raw *raw; /* NULL if nothing was counted */
};

/* All is lent. Totals come in the order in which they first appeared. */
struct totals_part {
	const struct total *totals;
	size_t count;	 /* 1 for TOTALS_WHOLE */
	uint64_t end_ns; /* of an interval, since the start; 0 for what is left at the end */
	const struct pq_reader *reader;
};

/* Gives @take the sums of each interval of the recording, and then the rest. Reads it once. */
int
totals_read(const struct view_request *request, enum totals_grouping grouping,
	    int (*take)(void *user, const struct totals_part *part), void *user);
