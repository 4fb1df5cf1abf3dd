/* Finds the frames that stand out, and what made them slow. */
#pragma once

#include "analysis/model/frame.h"

/* Fills in usual_ns, is_stutter and the causes, for the frames of one process. Costs are sorted. */
void
stutters_find(struct frame *const *frames, size_t count);
