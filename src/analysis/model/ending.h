/* What the recorder says of the run: which ranges it kept, how the program ended, what to do. */
#pragma once

#include "analysis/model/frames.h"
#include "analysis/output.h"
#include "perfquery/recording/run-records.h"

#define ENDING_SENTENCE_BYTES 1024

/* Start with zero. */
struct ending {
	ARRAY_OF(struct pq_range_record) ranges; /* in order; none if all of the run was kept */
	bool has_record;
	struct pq_ending_record record;
	char last_call[64];
	char advice[ENDING_SENTENCE_BYTES]; /* a sentence, or "" */
	bool is_advice_inferred;	    /* from state or stacks: the recorder has not said it */
	bool is_hang_placed;		    /* the advice says where the thread was */
};

/*
 * How the program ended, in which frame, and its last calls: "The program died of SIGSEGV in frame
 * 12, inside glDrawArrays. Its last calls: ...". NULL if it simply exited, or runs on; else @text.
 */
const char *
ending_describe(const struct pq_ending_record *record, char text[ENDING_SENTENCE_BYTES]);

/* Which parts of the run were kept, as a sentence; NULL if all. Times count from @start_ns. */
const char *
ending_describe_ranges(const struct ending *ending, uint64_t start_ns,
		       char text[ENDING_SENTENCE_BYTES]);

/* The position of the range that is nearest to a CLOCK_MONOTONIC time; 0 if there are none. */
size_t
ending_find_range(const struct ending *ending, uint64_t time_ns);

/* Gives all of it to @sink as notes. Those that return an int return 0 or a negative errno. */
int
ending_note(const struct ending *ending, uint64_t start_ns, struct row_sink *sink);

/* The rest is for the loop. */

static inline bool
ending_wants(uint32_t type)
{
	return type >= PQ_RECORD_RANGE && type <= PQ_RECORD_ADVICE;
}

int
ending_add_record(struct ending *ending, const struct pq_record *record);

/* Before frames_finish(): a frame in which the program hung lasts until its end. */
int
ending_extend_frame(const struct ending *ending, struct frames *frames);

void
ending_release(struct ending *ending);
