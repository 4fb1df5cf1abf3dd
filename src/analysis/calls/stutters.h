#pragma once

#include "analysis/calls/profile.h"

/* The order of a frame's cells. */
int
call_cell_compare(const void *left, const void *right);

/* Fills in usual_ns, is_stutter and the causes, for the frames of one process. */
void
call_frames_find_stutters(struct call_frame *frames, size_t count);
