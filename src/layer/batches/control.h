/* What the recorder wants of brackets, and the turn at submitting them. */
#pragma once

#include "layer/batches/protocol.h"

/* Whether the process was started under `stat` or `record`. Needs no lock. */
bool
bracket_is_wanted(void);

/* The recorder's wishes; NULL once it no longer listens, which is also when its OA stream ends. */
const struct capture_settings *
bracket_get_control(void);

/*
 * Keeps the command's other threads and processes from submitting between a batch and its brackets.
 * Taking the turn waits for at most 50 ms, as its holder may be stopped, dead or held up by the kernel.
 */
void
bracket_take_turn(void);
void
bracket_give_turn(void);
