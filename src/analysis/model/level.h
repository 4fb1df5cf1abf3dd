/* What is usual in some ordinary frames in a row, and how two such levels differ. */
#pragma once

#include "analysis/model/frame.h"

/* Its medians and quartiles are of at most 511 of the frames. */
struct level {
	struct frame *const *frames;
	size_t count;
	uint64_t usual_ns;
	uint64_t low_ns, net_ns, high_ns;    /* the quartiles of frame_get_net_ns() */
	uint64_t sum_ns;		     /* of that */
	double program_share, loading_share; /* of the time in frames that do not exceed it */
	uint64_t draws, uploaded_bytes, compiles, waiting_ns;
	uint64_t cpu_ns, gpu_ns; /* of work, however busy the machine is; or PQ_CALL_UNKNOWN */
	uint64_t shader_bits;	 /* those that most of the frames have */
	bool is_software;
};

/* @count is not 0. */
struct level
level_measure(struct frame *const *frames, size_t count, bool is_software);

/* Whether they are of different scenes. */
bool
level_differs(const struct level *a, const struct level *b);

/* Whether they draw different things. */
bool
level_draws_differ(const struct level *a, const struct level *b);

/* Whether @a uploads or compiles far more than @b, or waits far longer for that. */
bool
level_loads_more(const struct level *a, const struct level *b);

/* Whether they do the same work, and only get different shares of a busy machine. */
bool
level_differs_by_load(const struct level *a, const struct level *b);

/* Whether @frame takes much longer than the level's frames, given their spread. */
bool
level_is_exceeded(const struct level *level, const struct frame *frame);

/* Whether @frame, which exceeds the level, has more work to show for it. */
bool
level_has_less_work(const struct level *level, const struct frame *frame);

/* Whether @frame lost its time in uploads, compiles or the program, where little is usually spent.
 */
bool
level_lacks_stall(const struct level *level, const struct frame *frame);

/* Sorts them, and returns the least that @percent of them are at or below. @count is not 0. */
uint64_t
sort_for_percentile(uint64_t *values, size_t count, unsigned int percent);
