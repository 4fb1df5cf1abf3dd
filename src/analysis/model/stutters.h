/* Finds the frames that stand out, and what made them slow. */
#pragma once

#include "analysis/model/level.h"

/*
 * Marks them among the ordinary frames of a steady scene, each against its level, whose frames lie
 * in the same array. False if memory ran out.
 */
bool
stutters_find(struct frame *const *frames, const struct level *const *levels, size_t count);

/* Gives each stutter among @frames, which are in order and have details, its causes. */
void
stutters_explain(struct frame *const *frames, size_t count);
