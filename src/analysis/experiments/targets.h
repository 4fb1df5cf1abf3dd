/* Chooses what to experiment on, from the recording of a program that is still running. */
#pragma once

#include "analysis/model/experiments.h"
#include "analysis/view.h"

#define TARGETS_MOST_NAMED 12

/* As --on gives it. A shader's name is its label, or the start of its hash. */
struct target_name {
	enum pq_target_kind kind;
	const char *name;
};

struct targets {
	size_t count; /* 0 if the program is in no steady scene that draws, or draws none named */
	struct experiment_target list[TARGETS_MOST_NAMED]; /* up to their names */

	/* Of the scene, if there is one. */
	bool has_scene;
	double frame_ns, draws;
	char missing[1024]; /* a sentence on the first named one that it lacks; or "" */
};

/*
 * Looks at the frames from @since_ns on. With no @names, it takes the costliest shaders and passes.
 * The scene must have lasted @least_ns. Returns as loop_finish().
 */
int
targets_choose(const struct view_request *request, uint64_t since_ns, uint64_t least_ns,
	       const struct target_name *names, size_t name_count, struct targets *out);
