/* Where each process is in its frames, as its records come. */
#pragma once

#include <perfquery/recording.h>

#include "util/id-map.h"

struct process_frames {
	uint32_t origin;  /* its pid, as the kernel tells */
	uint32_t swapper; /* the thread that ended its last frame, or 0 */
	uint32_t next;	  /* the frame after that */
	uint32_t offset;  /* what views add to its frames' numbers, after an exec */
	bool is_open;	  /* frame `next` is being recorded */
	bool is_start_known;
	uint64_t start_ns; /* of that frame */

	uint64_t unbroken_ns; /* since when no frame was left out or detailed */
	uint32_t detailed;    /* the last such frame, plus one */
	uint64_t extra_ns;    /* by which that outlasted the last ordinary one */
	uint64_t ordinary_ns;
	uint32_t quick_count; /* frames in a row within the limit, while it starts up */
};

/* Start with zero, and the limit if there is one. */
struct recorder_frames {
	uint64_t limit_ns;
	struct id_map processes, windows;
	/* With a limit. */
	uint64_t judged_count, slowest_ns;
	uint64_t slow_startup_count, detailed_count; /* were not judged */
};

struct slow_frame {
	uint64_t start_ns, end_ns;
};

/* Takes any record. Returns 1 if it ends a frame that is over the limit, else 0 or -ENOMEM. */
int
recorder_frames_add(struct recorder_frames *frames, const struct pq_record *record,
		    struct slow_frame *out);

/* Whether a frame that begins now counts for the limit. */
bool
process_has_started_up(const struct process_frames *process);

/* The earliest start after @since_ns of a frame that a swap may yet end, or UINT64_MAX. */
uint64_t
recorder_frames_get_earliest_start_ns(const struct recorder_frames *frames, uint64_t since_ns);

void
recorder_frames_release(struct recorder_frames *frames);
