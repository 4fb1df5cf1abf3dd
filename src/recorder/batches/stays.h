/*
 * Tells a batch's time from others' where the kernel reuses context ids, so that they say nothing
 * across a switch. A stay is the time from one switch to the next. Those that hold the brackets are
 * the batch's, and of the rest those that make up the time on its context's own clock. No I/O.
 */
#pragma once

#include "recorder/batches/history.h"

/* Every choice among them is tried. */
#define MAX_STAYS 12

struct stay {
	const struct history_point *first, *end;
};

struct stays {
	struct stay items[MAX_STAYS];
	size_t count;
};

/*
 * Finds other contexts' stays among the spans from @first to @last, which hold the claim's ends.
 * Returns the result flags: 0 unless the clock leaves a doubt.
 */
uint32_t
stays_find_strangers(const struct oa_gpu *gpu, const struct history_claim *claim,
		     const struct history_point *first, const struct history_point *last,
		     struct stays *strangers);

bool
stays_include(const struct stays *stays, const struct history_point *span);
