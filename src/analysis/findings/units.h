/* Finds the unit of the GPU that limits a bottleneck's pass or shader. */
#pragma once

#include "analysis/findings/findings.h"

/* The counters of draws and dispatches, for each pass, shader and set. A zeroed one is empty. */
struct shader_counts {
	struct id_map sums;
};

/* The call has counters. Returns 0 or -ENOMEM, as does the next. */
int
shader_counts_add(struct shader_counts *counts, const struct gl_call *call);

/* Fills findings->units, once the bottlenecks have been found. */
int
shader_counts_judge(const struct shader_counts *counts, const struct model *model,
		    struct findings *findings);

void
shader_counts_release(struct shader_counts *counts);
