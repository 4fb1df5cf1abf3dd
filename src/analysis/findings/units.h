/* Finds the unit of the GPU that limits a bottleneck's pass or shader. */
#pragma once

#include "analysis/findings/findings.h"

/* The counters of draws and dispatches, for each pass, shader and set. Start with `model` set. */
struct shader_counts {
	const struct model *model;
	struct id_map sums;
};

/* Whether the call, which is in a pass, is one of @what's, or in its pass. */
bool
call_is_named(const struct gl_call *call, const struct call_log *log, const struct frame_cost *what,
	      bool is_whole_pass);

/* The call has counters. Returns 0 or -ENOMEM, as does the next. */
int
shader_counts_add(struct shader_counts *counts, const struct gl_call *call);

/* Fills findings->units, once the bottlenecks have been found. */
int
shader_counts_judge(const struct shader_counts *counts, struct findings *findings);

/* Whether they show that the draws of @what have only a few vertices and pixels each. */
bool
shader_counts_are_tiny(const struct shader_counts *counts, uint32_t process,
		       const struct frame_cost *what);

void
shader_counts_release(struct shader_counts *counts);
