/*
 * Lets the records of a range through, in whole frames: one that lacked some of its calls would
 * read as time that the program spent outside GL.
 */
#pragma once

#include "recorder/flight.h"
#include "recorder/walk.h"
#include "util/id-map.h"

enum gate_phase {
	GATE_CLOSED,
	GATE_OPEN,
	GATE_CLOSING, /* no frame begins, but those that have may end and get their GPU times */
};

/* Start with zero. */
struct gate {
	enum gate_phase phase;
	bool splits_frame_zero; /* a program that never swaps has no other */
	struct id_map processes, threads;
	struct excerpt passed;	/* of the latest chunk */
	uint64_t frames_end_ns; /* of the last frame that has passed */
	uint64_t report_count, loss_count, record_count;
};

/* Every chunk must come, in order. Unless the gate is closed, kept records pass. False for no
 * memory. */
bool
gate_filter(struct gate *gate, const struct flight_chunk *chunk);

/* Whether a frame that has passed in part has yet to end, or with @or_times, to get GPU times. */
bool
gate_is_waiting(const struct gate *gate, bool or_times);

/* For what has passed so far: of all processes, or of those that have ended. */
void
gate_stop_waiting(struct gate *gate, bool only_for_gone);

/* Whether what the process has so far of that frame, as it numbers them, has passed. */
bool
gate_has_passed(const struct gate *gate, uint32_t pid, uint32_t frame);

void
gate_release(struct gate *gate);
