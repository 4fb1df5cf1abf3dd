/*
 * Which frames are detailed. Each scene soon gets one for each metric set, and then ever fewer, and
 * together they add at most a twentieth to the run.
 */
#pragma once

#include "capture/frames.h"

/* These two are called under the frames' lock: as each frame ends, and for the next. */
void
capture_detail_learn(enum capture_mode mode, uint64_t duration_ns, struct capture_load load);
bool
capture_detail_is_due(uint32_t frame);

/* Before a detailed frame ends: its work is still on its way, so the next one is marked like it. */
void
capture_detail_prolong(void);

/* Whether this frame is such a one. */
bool
capture_detail_is_prolonged(void);

/* From any thread: how many detailed frames have ended, and how long a light one takes of late. */
uint32_t
capture_detail_get_turn(void);
uint32_t
capture_detail_get_usual_us(void);

/* How many detailed frames the scene had had when the latest began. */
uint32_t
capture_detail_get_scene_turn(void);

/* For the child of a fork. */
void
capture_detail_forget(void);
