/* Finds where a series of frames changes its level, in time or in work. */
#pragma once

#include "analysis/model/frame.h"

/* Sets is_change[i] if frame i begins a new level. False if memory ran out. */
bool
change_points_find(struct frame *const *frames, size_t count, bool *is_change);
