/* A process has one sequence of frames, whichever thread, window or API ends them. */
#pragma once

#include "capture/options.h"

#define CAPTURE_NO_FRAME UINT32_MAX

extern uint32_t capture_frame_number;

static inline uint32_t
capture_get_frame(void)
{
	return __atomic_load_n(&capture_frame_number, __ATOMIC_RELAXED);
}

/* For each new thread: the first one starts frame 0. */
void
capture_frames_start(void);

void
capture_frames_end(uint64_t end_ns);

/* For the child of a fork. */
void
capture_frames_forget(void);
