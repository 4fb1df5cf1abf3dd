/* The eight B counters, each of which counts the cycles in which a comparison holds. */
#pragma once

#include "oa-metrics/link.h"

#define OA_EVENTS 8

/* The choices of an <event>, in the order of the hardware's codes. */
#define OA_EVENT_COMPARISONS "any-equal gt eq ge lt ne le"
#define OA_EVENT_SOURCES "noa previous boolean"

/* Appends the writes that make a B counter count @event. Returns 0, -ENOMEM or -ENOTSUP. */
int
oa_event_program(const struct oa_generation *generation, const struct oa_event_def *event,
		 struct oa_set *set);

/*
 * Marks the raw counters that may count something else, now that @set has more registers than
 * the @earlier numbers of each kind.
 */
void
oa_find_reprogrammed(const struct oa_generation *generation, const struct oa_set *set,
		     const size_t earlier[OA_REGISTER_KINDS], bool changed[OA_RAW_COUNT]);
