/* Splits the frames of each window into start-up, loading and steady scenes. */
#pragma once

#include "analysis/model/frames.h"

enum scene_kind {
	SCENE_STARTUP,
	SCENE_LOADING,
	SCENE_STEADY,
};

/* Frames of one window in a row. Its figures are of those that --frames and --time select. */
struct scene {
	uint32_t number; /* from 0 in the whole recording, by process, window and time */
	uint32_t process;
	uint32_t window;
	enum scene_kind kind;
	ARRAY_OF(struct frame *) frames; /* in order, the detailed ones too; never empty */
	uint64_t elapsed_ns;		 /* in all of those */
	uint64_t detailed_count;

	/* Of the frames that are frame_is_ordinary(). Without any, the times are PQ_CALL_UNKNOWN.
	 */
	uint64_t ordinary_count;
	uint64_t duration_ns; /* their sum */
	uint64_t median_ns, p99_ns, max_ns;
	const struct frame *usual; /* the one that took median_ns, or NULL */
	uint64_t stutter_count;	   /* 0 unless it is steady */
	uint64_t stutter_ns;	   /* the sum of their frame_get_excess_ns() */
};

/* Start with zero. */
struct scenes {
	ARRAY_OF(struct scene *) list; /* by number */
};

/*
 * After frames_finish(): gives each whole frame its scene and usual time, and marks the stutters.
 * With @is_software, the GPU is the CPU, so its times grow with the machine's load. Returns 0 or
 * -ENOMEM, as does the next.
 */
int
scenes_find(struct scenes *scenes, const struct frames *frames, bool is_software);

/* Then: adds up the frames that are still listed, and drops the scenes that have none. */
int
scenes_add_up(struct scenes *scenes, const struct frames *frames);

/* The steady scene in which the most time was spent, or NULL. */
const struct scene *
scenes_get_main(const struct scenes *scenes);

void
scenes_release(struct scenes *scenes);

/* "start-up", "loading" or "steady". */
const char *
scene_kind_get_name(enum scene_kind kind);
