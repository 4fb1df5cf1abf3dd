/* Finds the place in the program that a bottleneck is about. */
#pragma once

#include "analysis/findings/bottleneck.h"

/* Fills in its `site`. False if memory ran out. */
bool
bottleneck_find_site(struct bottleneck *bottleneck, const struct model *model);

struct stutter_function {
	uint64_t key;	/* tells functions apart; 0 if none has most of the time */
	bool has_slept; /* for most of it, in a function that usual frames spend no time in */
};

/* Where a stutter spent its @excess_ns between calls. */
struct stutter_function
stutter_find_function(const struct frame *frame, uint64_t excess_ns, const struct model *model);
