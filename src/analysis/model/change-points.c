/*
 * Fits steps to each of several signals, by dynamic programming (the Potts model). A frame that is
 * off its step costs at most MISS, however far off, so no hitch makes a step; a step costs PENALTY.
 * It finds too many changes, and scenes.c decides which of them matter.
 */
#include "analysis/model/change-points.h"

#include <math.h>

#define LEVELS 128
#define MISS 3
#define PENALTY (6 * MISS)

/* A change this near to one of an earlier signal is the same change. */
#define SAME_CHANGE_FRAMES 2

struct signal {
	unsigned int (*get_level)(const struct frame *frame);
	bool is_ordered; /* neighbouring levels are alike */
};

static unsigned int
log_level(uint64_t value, double steps_per_doubling)
{
	return MIN((unsigned int)(steps_per_doubling * log2((double)value + 1)), LEVELS - 1);
}

static unsigned int
shaders_level(const struct frame *frame)
{
	return hash_u64(0, frame->shader_bits) % LEVELS;
}

static unsigned int
draws_level(const struct frame *frame)
{
	return log_level(frame->draws, 4);
}

/* Tens of microseconds matter to nobody. */
static unsigned int
time_level(const struct frame *frame)
{
	return log_level(frame_get_net_ns(frame) / 1000 + 200, 4);
}

static unsigned int
loading_level(const struct frame *frame)
{
	return frame->compiles ? LEVELS - 1 : log_level(frame->uploaded_bytes / 32768, 1);
}

/* A few slow frames last long enough to be a scene. */
static int64_t
get_weight(const struct frame *frame)
{
	return (int64_t)MIN(1 + frame_get_net_ns(frame) / (100 * NS_PER_MS), 3);
}

/*
 * Leaves in starts[i] where the last step begins, in the best fit of the frames up to i. Gains are
 * counted instead of costs, so a frame touches only the levels near its own, and the best gain
 * never falls: a level can be brought up to date when it is next touched.
 */
static void
fit(struct frame *const *frames, size_t count, const struct signal *signal, size_t *starts)
{
	struct step {
		int64_t gain;
		size_t start;
	} steps[LEVELS] = { 0 }, best = { 0 };

	for (size_t i = 0; i < count; i++) {
		int own = (int)signal->get_level(frames[i]);
		int reach = signal->is_ordered ? MISS - 1 : 0;
		const struct step fresh = { best.gain - PENALTY, i };

		for (int level = MAX(own - reach, 0); level <= MIN(own + reach, LEVELS - 1);
		     level++) {
			struct step *step = &steps[level];

			if (step->gain < fresh.gain)
				*step = fresh;
			step->gain += (MISS - abs(level - own)) * get_weight(frames[i]);
			if (step->gain > best.gain)
				best = *step;
		}
		starts[i] = best.start;
	}
}

static bool
is_near_change(const bool *is_change, size_t count, size_t at)
{
	for (size_t i = at - MIN(at, SAME_CHANGE_FRAMES); i < count && i <= at + SAME_CHANGE_FRAMES;
	     i++) {
		if (is_change[i])
			return true;
	}
	return false;
}

bool
change_points_find(struct frame *const *frames, size_t count, bool *is_change)
{
	static const struct signal signals[] = {
		{ shaders_level, false },
		{ draws_level, true },
		{ time_level, true },
		{ loading_level, true },
	};
	size_t *starts = calloc(count + 1, sizeof(*starts));

	if (!starts)
		return false;
	for (size_t i = 0; count && i < ARRAY_SIZE(signals); i++) {
		fit(frames, count, &signals[i], starts);
		for (size_t at = starts[count - 1]; at; at = starts[at - 1])
			is_change[at] |= !is_near_change(is_change, count, at);
	}
	free(starts);
	return true;
}
