/* A process has one sequence of frames, whichever thread, window or API ends them. */
#pragma once

#include "capture/options.h"

#define CAPTURE_NO_FRAME UINT32_MAX

/* How much of a frame is recorded, from the least to the most. */
enum capture_mode {
	CAPTURE_PAUSED_FRAME,
	CAPTURE_SKIPPED_FRAME, /* outside the range asked for; its calls are numbered */
	CAPTURE_LIGHT_FRAME,
	CAPTURE_DETAILED_FRAME, /* among light ones, within a budget */
	CAPTURE_FULL_FRAME,
};

struct capture_frame {
	_Alignas(8) uint32_t number;
	enum capture_mode mode;
};

/* What a frame gave the GPU to do. */
struct capture_load {
	uint32_t draws;
	uint32_t unseen_draws; /* with a shader and target that no detailed frame has had */
};

extern struct capture_frame capture_frame;

static inline uint32_t
capture_get_frame(void)
{
	return __atomic_load_n(&capture_frame.number, __ATOMIC_RELAXED);
}

static inline enum capture_mode
capture_get_mode(void)
{
	return __atomic_load_n(&capture_frame.mode, __ATOMIC_RELAXED);
}

/* Both, of the same frame. */
static inline struct capture_frame
capture_frames_read(void)
{
	struct capture_frame frame;

	__atomic_load(&capture_frame, &frame, __ATOMIC_RELAXED);
	return frame;
}

/* For each new thread: the first one starts frame 0. */
void
capture_frames_start(void);

/* @window is the API's name for what was swapped, or 0. */
void
capture_frames_end(uint64_t end_ns, uint64_t window, struct capture_load load);

/* A pause begins and ends with a frame. Call this now and then for programs that end none. */
void
capture_frames_follow_pause(void);

/* For the child of a fork. */
void
capture_frames_forget(void);
