/* A frame, and what its calls cost. */
#pragma once

#include "analysis/model/counts.h"
#include "util/array.h"
#include "util/id-map.h"

/* The calls of one frame that have the same function, object, shader, label and pass. */
struct frame_cost {
	const char *function; /* for the runs of a light frame, "draws" or "dispatches" */
	uint8_t kind;	      /* enum pq_call_kind */
	bool is_in_pass;
	bool is_gpu_estimated; /* by gpu_error_ns: it is good for its pass, not for its shader */
	uint32_t group;
	uint32_t object;	       /* the texture or buffer, or 0 */
	uint32_t context, framebuffer; /* of its pass, as in struct pass */
	uint64_t shader;	       /* of a draw or dispatch, else 0; the same in every run */
	union {
		uint64_t label_key; /* while calls come */
		const char *label;  /* or NULL */
	};
	union {
		uint64_t pass_label_key;
		const char *pass_label; /* the framebuffer's, or NULL */
	};
	uint64_t count;	     /* 0 for runs */
	uint64_t size_bytes; /* of the uploads whose size is known */
	uint64_t cpu_ns;
	uint64_t gpu_ns;
	uint64_t gpu_idle_ns;  /* of that, the GPU may have waited this long for the CPU */
	uint64_t gpu_error_ns; /* and besides, it may be this far off */
	uint32_t gpu_count;    /* calls and runs that are in gpu_ns */
	uint32_t gpu_missing;  /* those with GPU work and no GPU time */
};

#define FRAME_MAX_CAUSES 3

/* The GPU may be this many frames behind the program. */
#define FRAMES_IN_FLIGHT 2

/* The causes of a stutter add up to no more than its frame_get_excess_ns(). */
struct frame_cause {
	/* NULL: the program's own time between calls. */
	const struct frame_cost *cost;
	uint64_t excess_ns; /* over the same in a usual frame */
	bool on_gpu;
	uint8_t frames_back;  /* the GPU's work may be that of an earlier frame */
	bool is_whole_pass;   /* only the cost's pass is meant, not its function or shader */
	bool is_other_window; /* with no cost: the frames of the process's other windows */
	bool lacks_calls;     /* with no cost: the time may as well be the driver's */
	const char *scope;    /* the innermost that holds the time on the frame's thread; or NULL */
	const char *other_scope; /* one that another thread was in for as long; or NULL */
};

/* The passes of one thread through one scope. */
struct frame_scope {
	const char *path;
	uint32_t thread;
	uint64_t cpu_ns; /* once the frames are finished, only what lies in this one */
	uint64_t first_ns;
	uint64_t longest_ns, longest_end_ns;
};

/* The part of a cost that is known to come from one stack. With a count of 0, a run began there. */
struct stack_cost {
	struct frame_cost cost;
	uint64_t stack;
};

struct frame_details {
	ARRAY_OF(struct frame_cost) costs; /* in the order of frame_cost_compare() */
	struct id_map index; /* while calls come: a cost's key, to its position plus one */
	ARRAY_OF(struct stack_cost) stack_costs; /* in that order too */
	struct id_map stack_index;
	ARRAY_OF(struct frame_scope) scopes;
	uint64_t other_threads_gl_ns;
	uint64_t kind_ns[PQ_CALL_KIND_COUNT];	     /* gl_ns, split up */
	struct frame_cause causes[FRAME_MAX_CAUSES]; /* of a stutter, the largest first */
	size_t cause_count;
};

/* There may be millions, so what only some views need belongs in the details. */
struct frame {
	/*
	 * It begins at the last swap of any window, as do the calls. gpu_ns is filled in from
	 * those. A frame that no swap ended is PQ_FRAME_UNFINISHED.
	 */
	struct pq_frame_record record;
	uint64_t duration_ns; /* the frame time: since its own window's last swap */
	uint64_t count;	      /* of calls */
	uint64_t gl_ns;	      /* in calls, on the thread that ended the frame */
	uint64_t swap_ns, wait_ns, loading_ns; /* of that; the last is in uploads and compiles */
	uint64_t profiler_ns;		       /* ours, on that thread */
	uint64_t other_profiler_ns;	       /* ours, in frame_get_other_windows_ns() */
	uint64_t calls_gpu_ns;
	uint64_t gpu_idle_ns;  /* of that, the GPU may have waited this long for the CPU */
	uint64_t gpu_doubt_ns; /* how far off it may be, with that */
	uint64_t gpu_missing;
	uint64_t uploaded_bytes;
	uint64_t shader_bits; /* each shader that it uses sets one */
	uint32_t draws, compiles;
	uint32_t window; /* from 1 in its process; until the frames are finished, the swap's context
			  */
	uint32_t gaps;	 /* a bit for the enum pq_call_gap of each call in gpu_missing */
	uint8_t gap;	 /* that of the latest */
	uint8_t doubts;	 /* as call_get_doubts(), of gpu_doubt_ns */
	bool has_record, has_timed_call;
	bool may_stutter;      /* it is long, or just before a long one */
	bool is_trailing;      /* what follows its process's last swap, unless it hung there */
	bool is_first;	       /* that its window ever had */
	bool is_time_unsure;   /* its window's last swap is missing, or before a detailed frame */
	bool follows_detailed; /* by at most FRAMES_IN_FLIGHT */

	/* With MODEL_SCENES. */
	bool is_stutter;
	struct scene *scene; /* NULL unless it is whole */
	uint64_t usual_ns;   /* in this part of a steady scene; else PQ_CALL_UNKNOWN */

	struct counts counts;
	struct frame_details *details; /* NULL unless they were asked for, and kept */
	struct open_frame *open;       /* until its record comes */
};

_Static_assert(PQ_GAP_COUNT <= 32 && PQ_DOUBT_COUNT <= 8, "widen struct frame's bits");

static inline bool
frame_is_whole(const struct frame *frame)
{
	return !(frame->record.flags & PQ_FRAME_UNFINISHED);
}

static inline bool
frame_is_detailed(const struct frame *frame)
{
	return frame->record.flags & PQ_FRAME_DETAILED;
}

/* Whether it counts in the statistics of frames. */
static inline bool
frame_is_ordinary(const struct frame *frame)
{
	return frame_is_whole(frame) && !frame_is_detailed(frame) && !frame->is_time_unsure;
}

/* How many frames it stands for in a sample of them, which has all early ones; else 0. */
static inline unsigned int
frame_get_sample_weight(const struct frame *frame)
{
	if (frame->record.frame < 2048)
		return 1;
	return hash_u64(0, frame->record.frame) % 32 ? 0 : 32;
}

static inline uint64_t
frame_get_other_windows_ns(const struct frame *frame)
{
	return frame->duration_ns - frame->record.duration_ns;
}

/* Its own window's last swap. */
static inline uint64_t
frame_get_start_ns(const struct frame *frame)
{
	return frame->record.start_ns - frame_get_other_windows_ns(frame);
}

/* The frame time without the profiler's. */
static inline uint64_t
frame_get_net_ns(const struct frame *frame)
{
	return frame->duration_ns -
	       MIN(frame->profiler_ns + frame->other_profiler_ns, frame->duration_ns);
}

/* Over a usual frame, or 0. */
static inline uint64_t
frame_get_excess_ns(const struct frame *frame)
{
	return frame->duration_ns - MIN(frame->usual_ns, frame->duration_ns);
}

/* The rest of the record's duration. */
static inline uint64_t
frame_get_program_ns(const struct frame *frame)
{
	return frame->record.duration_ns - MIN(frame->gl_ns, frame->record.duration_ns) -
	       frame->profiler_ns;
}

static inline bool
frame_is_gpu_estimated(const struct frame *frame)
{
	return call_is_sum_estimated(frame->record.gpu_ns, frame->gpu_doubt_ns);
}

/* Such as `glTexSubImage2D texture 7 "atlas"` or `glDrawArrays shader 1f3a90c2`. Returns @text. */
const char *
frame_cost_describe(const struct frame_cost *cost, char *text, size_t size);

/* As pass_get_name(), for a cost that is in one, but cut to fit. */
const char *
frame_cost_name_pass(const struct frame_cost *cost, char *text, size_t size);

/* Such as `pass "shadows"` or `the pass to framebuffer 3`, for a cost that is in one. */
const char *
frame_cost_describe_pass(const struct frame_cost *cost, char *text, size_t size);

/* Such as `scope "update/ai"`. Returns @text. */
#define FRAME_SCOPE_BYTES 100
const char *
frame_scope_describe(const char *path, char text[FRAME_SCOPE_BYTES]);

/* As those, or such as `shader 1f3a90c2 "water" in pass "main"`. */
const char *
frame_cause_describe(const struct frame_cause *cause, char *text, size_t size);

/* Whether they name the same thing, in whichever frames. */
bool
frame_cause_is_same(const struct frame_cause *a, const struct frame_cause *b);

/* For qsort(), once the frames are whole. Equal costs are of the same thing. */
int
frame_cost_compare(const void *left, const void *right);

/* The first part of that order. Costs that are in no pass are equal. */
int
frame_cost_compare_passes(const void *left, const void *right);
