/* The frames and scenes of each run, and which of them stand for each other. */
#pragma once

#include "analysis/diff/shaders.h"

/* Frames by their place in a run's list. */
struct stretch {
	size_t first, count;
};

struct run_frame {
	uint32_t number;
	uint32_t draws;
	bool is_ordinary;
	bool is_compared; /* it is in a scene that every run has */
};

struct run_scene {
	struct stretch frames;
	uint32_t number;
	uint64_t window; /* and process */
	bool is_steady;
	double draws;	     /* a frame */
	uint64_t shaders[4]; /* each that a good part of its frames use sets a bit */
};

struct run {
	ARRAY_OF(struct run_frame) frames; /* scene by scene */
	ARRAY_OF(struct run_scene) scenes;
	/* From scenes_match() on. */
	ARRAY_OF(struct run_scene) matched; /* as many in every run, in the same order */
	ARRAY_OF(struct stretch) loading;   /* and start-up, that lead to those */
};

struct matching {
	struct comparison *comparison;
	struct run *runs;
	size_t scene_count;
	double *weights;	  /* each matched scene's share of the frames before */
	struct view_range frames; /* the numbers that all runs span, if any */
	bool has_same_frames;
	bool is_in_step; /* frames of one number show the same */
};

/* Describes the last @count frames of @run, which are @frames. False if memory ran out. */
bool
run_add_scene(struct run *run, const struct shaders *shaders, struct frame *const *frames,
	      size_t count);

/* The place of the first frame with at least that number. For runs that are in step. */
size_t
run_find_frame(const struct run *run, uint64_t number);

/* Start with `comparison` and `runs` set. Every run has frames. False if memory ran out. */
bool
scenes_match(struct matching *matching);

void
matching_release(struct matching *matching);
