/* The GPU's part of a call or a run. An adapter measures it, and has it recorded once it is in. */
#pragma once

#include "capture/options.h"
#include "perfquery/recording/call-records.h"

/* The batch that some work went into. All zero where batches are not followed. */
struct capture_submission {
	uint64_t submitted_ns; /* which names it; or 0, for this reason: */
	enum pq_call_batch_gap gap;
	bool ends_batch; /* so the second timestamp is in the next, as after a swap */
};

/* What lies between two timestamps. */
struct capture_span {
	bool is_run;
	uint64_t begun_ns, ended_ns; /* when they were asked for */
	uint64_t flushed_ns; /* when the driver was then told to submit; 0 if it was not seen to be
			      */
	uint64_t inline_ns;  /* of a software GPU's work, what the calling thread did */
	uint64_t gpu_start_ns, gpu_end_ns; /* by the queue's clock; both 0 if they are not valid */
	uint64_t pixels;		   /* or PQ_CALL_UNKNOWN */
	struct capture_submission submission;
};

/* Where a context's work runs, in order and on one clock. Set the first three, and zero the rest.
 */
struct capture_queue {
	uint32_t process;
	uint64_t half_wrap_ns; /* half the least time after which its clock may wrap */
	bool is_software;      /* it starts on a span's work only once that is flushed */
	uint64_t stamp_ns;     /* between two timestamps with nothing in between */
	uint64_t last_start_ns;
	uint64_t correlated_ns;
	uint64_t cpu_minus_gpu_ns; /* modulo 2^64 */
};

/* Whether the clocks must be correlated before this span is measured. */
bool
capture_queue_needs_clock(struct capture_queue *queue, const struct capture_span *span,
			  uint64_t now_ns);

/* @gpu_ns has just been read. */
void
capture_queue_correlate(struct capture_queue *queue, uint64_t gpu_ns);

/* The span's time, with what is in doubt. It has no number yet. */
struct pq_call_rough_gpu_record
capture_span_measure(const struct capture_queue *queue, const struct capture_span *span,
		     uint64_t now_ns);

/* With the number PQ_CALL_UNKNOWN, nothing is recorded. */
void
capture_span_record(const struct capture_span *span, struct pq_call_rough_gpu_record time,
		    uint64_t number);

/* @result is NULL if the query failed. */
void
capture_span_record_counters(uint64_t number, const struct pq_result *result);

/*
 * Sleeps a moment while a result is awaited, and counts that. False after two seconds. An API's
 * own wait will not do: if the GPU has hung, some drivers end it by aborting the program.
 */
bool
capture_nap(unsigned int *naps);
