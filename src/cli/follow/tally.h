/* Sums of batches, or of a stream's spans, under some key. */
#pragma once

#include "cli/follow/follow.h"

struct tally {
	uint32_t key;
	uint32_t flags;
	uint64_t batch_count, gpu_ns;
	uint64_t last_submitted_ns;
	struct pq_result *result; /* NULL until something has been counted */
};

struct tallies {
	ARRAY_OF(struct tally) list;
};

/* Adds it if it is new. NULL if memory ran out; else valid until the next call. */
struct tally *
tallies_get(struct tallies *tallies, uint32_t key);

/* These return false if memory ran out, as they take a NULL @tally to mean. */
bool
tally_add_result(struct tally *tally, const struct pq_result *result);
bool
tally_add_batch(struct tally *tally, const struct followed_batch *batch);

/* Leaves it empty, and usable. */
void
tallies_release(struct tallies *tallies);
