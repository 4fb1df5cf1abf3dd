/* A frame, and what its calls cost. */
#pragma once

#include "analysis/model/counts.h"
#include "util/array.h"
#include "util/id-map.h"

/* The calls of one frame that have the same function, object, shader and label. */
struct frame_cost {
	const char *function;
	enum pq_call_kind kind;
	uint32_t group;
	uint32_t object; /* the texture or buffer, or 0 */
	uint64_t shader; /* of a draw or dispatch, else 0; the same in every run */
	union {
		uint64_t label_key; /* while calls come */
		const char *label;  /* or NULL */
	};
	uint64_t count;
	uint64_t cpu_ns;
	uint64_t gpu_ns;
	uint64_t gpu_count;   /* calls that are in gpu_ns */
	uint64_t gpu_missing; /* calls with GPU work and no GPU time */
};

#define FRAME_MAX_CAUSES 3

struct frame_cause {
	const struct frame_cost *cost; /* NULL: the program's own time between calls */
	uint64_t excess_ns;	       /* over the same in a usual frame */
	bool on_gpu;
	bool is_profiler; /* with no cost: not the program's time, but ours */
};

struct frame_details {
	ARRAY_OF(struct frame_cost) costs;
	struct id_map index; /* while calls come: a cost's key, to its position plus one */
	uint64_t other_threads_gl_ns;
	uint64_t kind_ns[PQ_CALL_KIND_COUNT]; /* gl_ns, split up */
	uint64_t usual_ns;		      /* the duration of a usual frame around this one */
	bool is_stutter;
	struct frame_cause causes[FRAME_MAX_CAUSES]; /* of a stutter, the largest first */
	size_t cause_count;
};

/* There may be millions, so what only some views need belongs in the details. */
struct frame {
	/* gpu_ns is filled in from the calls. A frame that no swap ended is PQ_FRAME_UNFINISHED. */
	struct pq_frame_record record;
	uint64_t count;		   /* of calls */
	uint64_t gl_ns;		   /* in calls, on the thread that ended the frame */
	uint64_t swap_ns, wait_ns; /* of that */
	uint64_t profiler_ns;	   /* ours, on that thread */
	uint64_t calls_gpu_ns;
	uint64_t gpu_missing;
	uint8_t gap;  /* enum pq_call_gap, of the latest of those calls */
	uint8_t gaps; /* a bit for that of each */
	bool has_record, has_timed_call;
	bool is_trailing; /* what follows its process's last swap */
	struct counts counts;
	struct frame_details *details; /* NULL unless they were asked for */
	struct open_frame *open;       /* until its record comes */
};

_Static_assert(PQ_GAP_COUNT <= 8, "widen struct frame's gaps");

static inline bool
frame_is_whole(const struct frame *frame)
{
	return !(frame->record.flags & PQ_FRAME_UNFINISHED);
}

/* The rest of the frame's duration. */
static inline uint64_t
frame_get_program_ns(const struct frame *frame)
{
	return frame->record.duration_ns - MIN(frame->gl_ns, frame->record.duration_ns) -
	       frame->profiler_ns;
}

/* Such as `glTexSubImage2D texture 7 "atlas"` or `glDrawArrays shader 1f3a90c2`. Returns @text. */
const char *
frame_cost_describe(const struct frame_cost *cost, char *text, size_t size);

/* For qsort(), once the frames are whole. Equal costs are of the same thing. */
int
frame_cost_compare(const void *left, const void *right);
