/* What the state of a bottleneck's draws, and the driver's warnings, say about it. */
#pragma once

#include "analysis/findings/bottleneck.h"

/* Start with `model` set. It needs MODEL_DRAW_STATES. */
struct state_sums {
	const struct model *model;
	struct id_map sums;
};

/* Takes any call. Returns 0 or -ENOMEM. */
int
state_sums_add(struct state_sums *sums, const struct gl_call *call);

/* Fills in its `state`, once the model is whole. */
void
state_sums_explain(const struct state_sums *sums, struct bottleneck *bottleneck);

/* Whether all draws of @what that have state, and some do, ask for only a few vertices. */
bool
state_sums_have_few_vertices(const struct state_sums *sums, uint32_t process,
			     const struct frame_cost *what);

void
state_sums_release(struct state_sums *sums);
