/*
 * The costs of a recording's calls, frame by frame: what the frame view and comparisons work on.
 * Its memory grows with the frames, not with the calls in them.
 */
#pragma once

#include "analysis/calls/log.h"

struct call_profile;

/* The calls of one frame that have the same function, object and shader. */
struct call_cell {
	const char *function;
	enum pq_call_kind kind;
	uint32_t group;
	uint32_t object; /* of an upload, else 0 */
	uint64_t shader; /* of a draw or dispatch, else 0; the same in every run */
	uint64_t count;
	uint64_t cpu_ns;
	uint64_t gpu_ns;
	uint64_t gpu_count;   /* calls that are in gpu_ns */
	uint64_t gpu_missing; /* calls with GPU work and no GPU time */
};

#define CALL_FRAME_MAX_CAUSES 3

struct call_cause {
	const struct call_cell *cell; /* NULL: the program's own time between calls */
	uint64_t excess_ns;	      /* over the same in a usual frame */
	bool on_gpu;
	bool is_profiler; /* with no cell: not the program's time, but ours */
};

struct call_frame {
	/* gpu_ns is filled in from the calls. A frame that no swap ended is PQ_FRAME_UNFINISHED. */
	struct pq_frame_record record;
	const struct call_cell *cells;
	size_t cell_count;
	uint64_t count;	      /* of calls */
	uint64_t gl_ns;	      /* in calls, on the thread that ended the frame */
	uint64_t profiler_ns; /* ours, on that thread */
	uint64_t program_ns;  /* the rest of the frame's duration */
	uint64_t other_threads_gl_ns;
	uint64_t kind_ns[PQ_CALL_KIND_COUNT]; /* gl_ns, split up */
	uint64_t gpu_missing;
	enum pq_call_gap gap;
	uint64_t usual_ns; /* the duration of a usual frame around this one */
	bool is_stutter;
	struct call_cause causes[CALL_FRAME_MAX_CAUSES]; /* of a stutter, the largest first */
	size_t cause_count;
};

/* NULL if there is no memory. */
struct call_profile *
call_profile_create(void);

void
call_profile_destroy(struct call_profile *profile);

/* Call these two from the handlers of a call_log. They return 0 or -ENOMEM. */
int
call_profile_add_call(struct call_profile *profile, const struct gl_call *call);
int
call_profile_add_frame(struct call_profile *profile, const struct pq_frame_record *frame);

/*
 * After call_log_finish(): adds up the frames and finds the stutters. The frames are sorted by
 * process and number, and belong to the profile. Returns 0 or -ENOMEM.
 */
int
call_profile_finish(struct call_profile *profile, const struct call_frame **frames, size_t *count);

/* Such as `glTexSubImage2D texture 7 "atlas"` or `glDrawArrays shader 1f3a90c2`. Returns @text. */
const char *
call_cell_describe(const struct call_cell *cell, uint32_t process, const struct call_log *log,
		   char *text, size_t size);
