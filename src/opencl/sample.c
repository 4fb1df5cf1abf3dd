#include "opencl/sample.h"

#define DEFAULT_BYTES (32u << 20)
#define MOST_BYTES (1u << 30)

/* Whoever names a few lines wants the kernel to run at its usual speed. */
#define DEFAULT_ITEMS_FOR_CHOSEN_LINES 4096

struct sample_plan
sample_plan(const struct profile *profile, uint64_t items, uint64_t group_items,
	    uint64_t most_items, uint32_t seed)
{
	uint64_t room = (most_items ? MOST_BYTES : DEFAULT_BYTES) / profile->slot_bytes;
	uint64_t width = profile->shares_stopwatch ? group_items : PERFQUERY_RUN_ITEMS;
	uint32_t shift = 0;

	if (!most_items)
		most_items = profile->has_chosen_lines ? DEFAULT_ITEMS_FOR_CHOSEN_LINES : room;

	uint64_t wanted = MAX(MIN(MAX(most_items, width), room), 1);
	while (shift < 31 && (items - 1) >> shift >= wanted)
		shift++;

	uint64_t count = wanted;
	if (width)
		count = MIN(((((items - 1) / width) >> shift) + 1) * width, wanted + width);
	return (struct sample_plan){
		.slot_bytes = profile->slot_bytes,
		.slot_count = (uint32_t)MIN(MIN(count, items), MOST_BYTES / profile->slot_bytes),
		.stride = shift | (profile->shares_stopwatch ? PERFQUERY_PLAN_BY_GROUP : 0),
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
