/* Flame graphs: the time of some frames, as a tree of the functions that it was spent under. */
#pragma once

#include "analysis/model/model.h"

enum flame_kind {
	FLAME_CPU, /* the sampled time of the thread that ends each frame, running or waiting */
	FLAME_GPU, /* the GPU's, under the stack that asked for the work */
};

struct flame_request {
	enum flame_kind kind;
	/* Such as a scene's. Detailed ones count only if there are no others. */
	struct frame *const *frames;
	size_t count;
	/* Only the stutters among them, each less the mean of the usual frames around it. */
	bool is_excess;
};

struct flame_node {
	char *name; /* a function; a shader; or a note in brackets, such as "[waiting]" */
	const struct location *location; /* one of those that it stands for; else NULL */
	uint32_t parent;		 /* its index, which is less than this one's */
	double self_ns, total_ns;	 /* neither is negative, and both may be 0 */
};

struct flame {
	ARRAY_OF(struct flame_node) nodes; /* the first is the root, "all" */
	size_t frame_count;		   /* that it is the sum of */
	size_t sample_count;		   /* in those */
	double estimated_ns; /* of the GPU's, under stacks that are known from other frames */
	struct id_map index;
};

/* The model has scenes and details. @flame starts zeroed. Returns 0 or -ENOMEM. */
int
flame_build(struct flame *flame, const struct model *model, const struct flame_request *request);

void
flame_release(struct flame *flame);

#define FLAME_NEIGHBOURS 64

/* The usual frames nearest to one of a scene. Returns how many. */
size_t
frame_find_neighbours(const struct frame *frame, bool needs_details,
		      const struct frame *neighbours[FLAME_NEIGHBOURS]);

/* The frame with the work that a cause of a stutter is about, which may be an earlier one. */
const struct frame *
frame_find_culprit(const struct frames *frames, const struct frame *stutter,
		   const struct frame_cause *cause);
