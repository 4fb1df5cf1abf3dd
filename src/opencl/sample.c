#include "opencl/sample.h"

#define DEFAULT_BYTES (32u << 20)
#define MOST_BYTES (1u << 30)

/*
 * Whoever names a few lines wants the kernel to run at its usual speed. A CPU pays for each timed
 * work-item in turn, so a launch too large to time whole gets a smaller sample there.
 */
#define CHOSEN_LINES_GPU_ITEMS 4096
#define CHOSEN_LINES_CPU_ITEMS 1024
#define CHOSEN_LINES_CPU_SAMPLE 256

/* Runs of 64 keep a GPU's hardware threads whole. */
#define GPU_RUN_LOG2 6

static uint64_t
default_items(const struct profile *profile, uint64_t items)
{
	if (!profile->has_chosen_lines)
		return items;
	if (!profile->takes_turns)
		return CHOSEN_LINES_GPU_ITEMS;
	return items <= CHOSEN_LINES_CPU_ITEMS ? items : CHOSEN_LINES_CPU_SAMPLE;
}

struct sample_plan
sample_plan(const struct profile *profile, uint64_t items, uint64_t group_items,
	    uint64_t most_items, uint32_t seed)
{
	bool by_group = profile->takes_turns && profile->waits;
	uint32_t run_log2 = profile->takes_turns ? 0 : GPU_RUN_LOG2, shift = 0;
	uint64_t room = (most_items ? MOST_BYTES : DEFAULT_BYTES) / profile->slot_bytes;
	uint64_t width = by_group ? group_items : 1u << run_log2;

	if (!most_items)
		most_items = default_items(profile, items);

	/* The driver may choose groups as large as the launch, and a sample must hold one. */
	uint64_t wanted = MAX(MIN(width ? MAX(most_items, width) : items, room), 1);
	while (shift < 31 && (items - 1) >> shift >= wanted)
		shift++;

	uint64_t count = width ? ((((items - 1) / width) >> shift) + 1) * width : wanted;
	return (struct sample_plan){
		.slot_bytes = profile->slot_bytes,
		.slot_count = (uint32_t)MIN(MIN(count, items), MOST_BYTES / profile->slot_bytes),
		.stride = shift | (by_group ? PERFQUERY_PLAN_BY_GROUP
					    : run_log2 << PERFQUERY_PLAN_RUN_SHIFT),
		.seed = seed,
	};
}

const struct perfquery_slot *
sample_get_slot(const struct sample *sample, size_t index)
{
	const struct perfquery_slot *slot =
		(const void *)((const char *)sample->slots + index * sample->plan.slot_bytes);

	return slot->finished ? slot : NULL;
}

static const struct perfquery_point *
point_of(const struct perfquery_slot *slot, uint32_t index)
{
	return (const struct perfquery_point *)(slot + 1) + index;
}

/* Clocks tick in steps, so it takes a mean; but not of intervals that were interrupted. */
void
sample_calibrate(struct sample *sample)
{
	double least = 1e30, sum = 0;
	size_t count = 0;

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < sample->plan.slot_count; i++) {
			const struct perfquery_slot *slot = sample_get_slot(sample, i);
			const struct perfquery_point *point =
				slot ? point_of(slot, PERFQUERY_POINT_CALIBRATION) : NULL;

			if (!point || !point->intervals)
				continue;

			double cost = (double)point->cycles / point->intervals;
			least = MIN(least, cost);
			if (pass && cost <= 3 * least + 32) {
				sum += cost;
				count++;
			}
		}
	}
	sample->header.point_cycles = count ? sum / (double)count : 0;
}

void
sample_read_slot(const struct sample *sample, const struct perfquery_slot *slot,
		 struct pq_line_time *times)
{
	double cost = sample->header.point_cycles;

	memset(times, 0, sample->profile->lines.count * sizeof(*times));
	array_for_each(entry, &sample->profile->points) {
		const struct perfquery_point *point = point_of(slot, entry->index);
		struct pq_line_time *time = &times[entry->line];

		time->discarded += point->discarded;
		if (point->cycles > sample->most_cycles) {
			time->discarded += point->intervals;
		} else {
			time->cycles += (double)point->cycles - point->intervals * cost;
			time->subtracted += point->intervals * cost;
		}
		if (!point->count)
			continue;

		/* A loop on one line has a second point, which counts its turns but has no time. */
		if (!time->reached)
			time->timestamps =
				(double)point->first_elapsed - point->first_intervals * cost;
		time->count = MAX(time->count, point->count);
		time->reached = 1;
	}
}

void
line_times_add(struct pq_line_time *totals, const struct pq_line_time *times, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		totals[i].cycles += times[i].cycles;
		totals[i].subtracted += times[i].subtracted;
		totals[i].timestamps += times[i].timestamps;
		totals[i].count += times[i].count;
		totals[i].reached += times[i].reached;
		totals[i].discarded += times[i].discarded;
	}
}
