/* Puts watch points into one function. */
#pragma once

#include "opencl/instrument/syntax.h"
#include "opencl/instrument/text.h"

struct point {
	uint32_t index;
	struct place place;
	bool is_tally;
	bool is_loose; /* its line uses a variable whose work cannot be held in place */
};

struct watched_function {
	const struct function *function;
	bool is_entry;	  /* a selected kernel */
	bool is_reached;  /* from one */
	bool takes_turns; /* the device runs other work-items on this thread at a barrier */
	bool is_x86, takes_asm;
	/*
	 * PoCL cuts a kernel at its barriers, and copies the pieces for each way between them that
	 * it cannot rule out. So watch points add no branch, and hide nothing that steers one.
	 */
	bool keeps_flow;
	ARRAY_OF(struct place) lines; /* to watch */
	ARRAY_OF(struct point) points;
};

/* Numbers the function's points from *@next_point on. */
void
watch_function(struct watched_function *watched, const char *text, uint32_t *next_point,
	       struct edits *edits);

/* Whether a call between the offsets makes the work-item wait for the rest of its group. */
bool
waits_for_group(const struct function *function, size_t start, size_t end);
