/*
 * What the recorder says of the run: which parts of it were kept, and how it ended. Each struct is
 * a payload. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum pq_run_record_type {
	/* Empty. What came before it was left out, so the next OA report ends no span. */
	PQ_RECORD_RANGE_BEGIN = 0x20020,
	PQ_RECORD_RANGE = 0x20021,
	PQ_RECORD_ENDING = 0x20022,
	/* A sentence, with its NUL: why the recording lacks what was asked for, and what to do. */
	PQ_RECORD_ADVICE = 0x20023,
};

/* Ends a range. A recording that has one has nothing of the time outside its ranges. */
struct pq_range_record {
	uint64_t start_ns, end_ns;
	uint64_t limit_ns;   /* of --when-slower-than, or 0 */
	uint64_t slow_count; /* frames that took longer */
};

enum pq_ending_kind {
	PQ_ENDING_RUNNING, /* the recording ended first */
	PQ_ENDING_EXIT,
	PQ_ENDING_SIGNAL,
};

enum pq_ending_flag {
	PQ_ENDING_HAS_FRAME = 1 << 0,  /* all from `process` on holds */
	PQ_ENDING_IN_CALL = 1 << 1,    /* the last of `calls` never returned */
	PQ_ENDING_FILTERED = 1 << 2,   /* only some functions were followed */
	PQ_ENDING_FRAME_KEPT = 1 << 3, /* the frame's calls are in the recording */
};

/* A thread that makes no call for this long is said to hang. The recorder looks every 10 ms. */
#define PQ_ENDING_HANG_NS 500000000u

/* The last one holds. Its texts are names, separated by spaces and padded with NULs. */
struct pq_ending_record {
	uint32_t kind;
	uint32_t code;	      /* the exit status, or the signal */
	uint32_t stop_signal; /* with which the user asked for the end, or 0 */
	uint32_t flags;
	uint64_t time_ns;

	uint32_t process, thread;
	uint32_t frame;	    /* as views number it */
	uint32_t call_kind; /* enum pq_call_kind, of the last call */
	uint64_t frame_start_ns, frame_ns;
	uint64_t since_call_ns; /* from the beginning of the thread's last call */
	char calls[512];	/* the thread's last, the oldest first */
	char other_calls[256];	/* those that the process's other threads were in */
};

/* Whether the program's end came in a frame that had gone on for long, and not by its own wish. */
static inline bool
pq_ending_is_stuck(const struct pq_ending_record *ending)
{
	return (ending->flags & PQ_ENDING_HAS_FRAME) && ending->frame_ns >= PQ_ENDING_HANG_NS &&
	       (ending->kind != PQ_ENDING_EXIT || ending->code || ending->stop_signal);
}
