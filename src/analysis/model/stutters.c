/* A stutter stands out from its own scene, by more than the machine's noise. */
#include "analysis/model/stutters.h"

/* Long frames with no more work than others are noise if they are this common, and irregular. */
#define NOISE_PERCENT 3
#define NOISE_LEAST_FRAMES 4

/* How long a scheduler may keep a thread waiting. */
#define NOISE_MOST_NS (25 * NS_PER_MS)

/* The wait for the GPU to get through a detailed frame falls in the frames after it. */
static bool
waits_for_detailed_frame(const struct frame *frame, const struct level *level)
{
	uint64_t waiting_ns = frame->swap_ns + frame->wait_ns;

	return frame->follows_detailed &&
	       waiting_ns > level->waiting_ns + (frame_get_net_ns(frame) - level->net_ns) / 2;
}

/* A display or a timer paces these frames. One that is late there is seen, whatever the reason. */
static bool
is_paced(const struct level *level)
{
	return level->net_ns > 4 * NS_PER_MS && level->high_ns - level->low_ns < level->net_ns / 25;
}

/* Such frames have a level of their own, but are judged by the one before. */
static bool
is_in_burst_of_loading(struct frame *const *place, const struct level *level)
{
	return place >= level->frames + level->count &&
	       (*place)->loading_ns > frame_get_excess_ns(*place) / 2;
}

/* A scheduler interrupts a frame where that spends its time, and not for long. */
static bool
may_be_noise(struct frame *const *place, const struct level *level)
{
	const struct frame *frame = *place;

	return frame->is_stutter && !is_paced(level) && !level_has_less_work(level, frame) &&
	       !level_lacks_stall(level, frame) && !is_in_burst_of_loading(place, level) &&
	       frame_get_excess_ns(frame) < MAX(NOISE_MOST_NS, 2 * level->usual_ns);
}

/* A software renderer that takes longer in no more CPU time was kept from the CPU. */
static bool
is_surely_noise(const struct frame *frame, const struct level *level)
{
	return level->is_software && level->cpu_ns != PQ_CALL_UNKNOWN &&
	       frame_get_program_ns(frame) < frame_get_excess_ns(frame) / 2;
}

/* Whether most of them come after the same number of frames. Sorts @gaps. */
static bool
is_periodic(uint64_t *gaps, size_t count)
{
	uint64_t period = sort_for_percentile(gaps, count, 50);

	return gaps[count / 8] + period / 16 >= period &&
	       gaps[count - 1 - count / 8] <= period + period / 16;
}

bool
stutters_find(struct frame *const *frames, const struct level *const *levels, size_t count)
{
	uint64_t *gaps = calloc(2 * count, sizeof(*gaps));
	size_t noisy = 0, last = 0;

	if (!gaps)
		return false;

	uint64_t *excesses = gaps + count;
	for (size_t i = 0; i < count; i++) {
		frames[i]->is_stutter = level_is_exceeded(levels[i], frames[i]) &&
					!waits_for_detailed_frame(frames[i], levels[i]);
		if (!may_be_noise(frames + i, levels[i]))
			continue;
		frames[i]->is_stutter = !is_surely_noise(frames[i], levels[i]);
		gaps[noisy] = frames[i]->record.frame - frames[last]->record.frame;
		excesses[noisy++] = frame_get_excess_ns(frames[i]);
		last = i;
	}
	if (noisy >= NOISE_LEAST_FRAMES && 100 * noisy > NOISE_PERCENT * count &&
	    !is_periodic(gaps + 1, noisy - 1)) {
		uint64_t noise_ns = 3 * sort_for_percentile(excesses, noisy, 75);

		for (size_t i = 0; i < count; i++) {
			if (may_be_noise(frames + i, levels[i]))
				frames[i]->is_stutter = frame_get_excess_ns(frames[i]) > noise_ns;
		}
	}
	free(gaps);
	return true;
}
