/*
 * Which units were busy:
 *   instdone.c  what the bits of the INSTDONE registers mean
 *   sampler.c   a thread that reads them
 *   units.c     counts the samples of each batch
 */
#pragma once

#include "perfquery/device-private.h"
#include "perfquery/recording/batch-records.h"
#include "perfquery/recording/unit-records.h"

/* The render engine's register, then the first slice's. A unit's bit is clear while it is busy. */
struct instdone_layout {
	const char *generation;
	const char *const
		*names[2]; /* 32 each, NULL for an unused bit; NULL for an unread register */
};

/* NULL where reading the registers is not safe. */
const struct instdone_layout *
instdone_find_layout(const struct oa_generation *generation);

struct unit_sample {
	uint64_t time_ns; /* CLOCK_MONOTONIC, from the GPU's timestamp */
	uint32_t done[2];
};

struct unit_sampler;
struct units;

/* Returns 0, or a negative errno with a sentence in @problem. */
int
unit_sampler_start(struct pq_device *device, const struct instdone_layout *layout, uint64_t rate_hz,
		   struct unit_sampler **out, const char **problem);

/* Gives the samples since the last call, in order. Returns 0 or a negative errno. */
int
unit_sampler_drain(struct unit_sampler *sampler,
		   int (*take)(void *user, const struct unit_sample *sample), void *user);

void
unit_sampler_stop(struct unit_sampler *sampler);

/* Sources call this for each batch that they record. @units is NULL without --units. */
void
units_add_batch(struct units *units, const struct pq_batch_record *batch);
