/*
 * The schedule of `experiment`: which frames are changed, in what way, and what they took. It runs
 * only in paused frames, of which nothing else is recorded, and only while the recorder lives.
 *
 * A block of frames begins with nothing in flight. Its first one or two fill the pipeline again,
 * and are not measured. A round is an ordinary block, a changed one and an ordinary one.
 */
#pragma once

#include "capture/frames.h"
#include "capture/targets.h"

#define CAPTURE_TRIAL_MOST_FRAMES 64

/* What holds for the draws of this frame. */
struct capture_trial {
	const struct capture_target *target; /* NULL if there is none */
	enum pq_change change;
	bool is_changed;
};

enum capture_trial_step {
	CAPTURE_TRIAL_IDLE,
	CAPTURE_TRIAL_GO_ON,
	CAPTURE_TRIAL_MEASURE, /* from the next frame on */
	CAPTURE_TRIAL_DRAIN,   /* wait for the GPU, and then call capture_trials_end_block() */
};

/* Whether this run is an experiment. Nothing but the recorder's block says so. */
static inline bool
capture_trials_are_wanted(void)
{
	return capture_options.targets;
}

/* These three are for any thread. */
struct capture_trial
capture_trials_get(void);

void
capture_trials_count_draw(uint64_t shader, bool is_target);

/* For each of the target's draws in a changed frame. */
void
capture_trials_count_change(enum pq_refusal refusal, uint64_t own_ns);

/* The rest is for one thread at a time, that of the window whose frames are compared. */
enum capture_trial_step
capture_trials_end_frame(uint64_t end_ns);

/*
 * Of the measured frames: the time from the GPU's end of the frame before them to that of their
 * last, and how long it worked. Both or neither are PQ_CALL_UNKNOWN.
 */
void
capture_trials_end_block(uint64_t elapsed_ns, uint64_t busy_ns);

/* Drops the round that is under way. */
void
capture_trials_abandon(void);
