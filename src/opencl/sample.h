/* Which work-items of a launch are timed, and what their slots add up to. No OpenCL calls. */
#pragma once

#include "opencl/device/slot.h"
#include "opencl/profile.h"

/* The kernel's last argument: see perfquery_begin(). */
struct sample_plan {
	uint32_t slot_bytes, slot_count, stride, seed;
};

struct sample {
	struct profile *profile;
	struct sample_plan plan;
	struct pq_line_times header;
	void *slots;
	uint64_t most_cycles; /* that one work-item can have taken */
};

/* @group_items is 0 if the driver chooses; @most_items is 0 for the default. */
struct sample_plan
sample_plan(const struct profile *profile, uint64_t items, uint64_t group_items,
	    uint64_t most_items, uint32_t seed);

static inline size_t
sample_get_bytes(const struct sample *sample)
{
	return (size_t)sample->plan.slot_bytes * sample->plan.slot_count;
}

/* NULL unless the slot's work-item ran to its end. */
const struct perfquery_slot *
sample_get_slot(const struct sample *sample, size_t index);

/* Sets the header's cost of a watch point, which the calls below subtract. */
void
sample_calibrate(struct sample *sample);

/* Fills @times, one for each of the profile's lines, from one work-item. */
void
sample_read_slot(const struct sample *sample, const struct perfquery_slot *slot,
		 struct pq_line_time *times);

void
line_times_add(struct pq_line_time *totals, const struct pq_line_time *times, size_t count);
