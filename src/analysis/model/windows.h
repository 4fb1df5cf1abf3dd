/* A process numbers its swaps in one sequence. This makes them frames of their own windows. */
#pragma once

#include "analysis/model/frame.h"

/* Fills in each frame's window and its time there, for one process. False if memory ran out. */
bool
windows_assign(struct frame *const *frames, size_t count);
