/* The frames of a recording. Their memory does not grow with the calls in them. */
#pragma once

#include "analysis/model/frame.h"

/* Start with zero, and the first three set as wanted. */
struct frames {
	bool has_details, has_counts;
	bool samples_details; /* only a sample, and long or detailed frames, keep theirs */
	uint64_t quick_ns;    /* for that: about the least that recent frames took */
	/* Once finished: by process and number. The loop leaves only those that were asked for. */
	ARRAY_OF(struct frame *) list;
	struct counts_sets sets;
	struct id_map blocks; /* of frames with neighbouring numbers */
	struct frame *last;
};

/* These return 0, or an error as counts_add_call() does. */
int
frames_add_call(struct frames *frames, const struct gl_call *call);
int
frames_add_scope(struct frames *frames, const struct pq_scope_record *scope, const char *path);
int
frames_add_value(struct frames *frames, const struct call_value *value);
int
frames_add_record(struct frames *frames, const struct pq_frame_record *record);

/* After call_log_finish(): adds up the frames, lists them, and tells their windows apart. */
int
frames_finish(struct frames *frames, const struct call_log *log);

/* Its place in the list; the list's count if it is not there. */
size_t
frames_find(const struct frames *frames, uint32_t process, uint32_t number);

void
frames_release(struct frames *frames);
