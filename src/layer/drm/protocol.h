/* Between the layer, which brackets a program's batches, and the CLI that follows them. */
#pragma once

#include "capture/config.h"
#include "perfquery/oa/snapshot.h"
#include "perfquery/recording/batch-records.h"

enum bracket_mode {
	BRACKET_TIMES,	   /* timestamps alone */
	BRACKET_REGISTERS, /* and the set's pipeline statistics; the OA unit is off */
	BRACKET_MARKERS,   /* and marks for the CLI's stream */
	BRACKET_QUERIES,   /* the process opens a stream of its own, and each batch is a query */
};

/* They travel in the spool, and never reach a recording. */
enum bracket_message_type {
	BRACKET_SUBMITTING =
		CAPTURE_FIRST_MESSAGE, /* struct pq_batch_record, sent before the submission */
	BRACKET_REFUSED,	       /* the same: the kernel did not take it */
	BRACKET_FINISHED,	       /* struct bracket_finished */
	BRACKET_OTHER_GPU,	       /* the PCI address of a GPU that is used, but not followed */
};

/* CLOCK_MONOTONIC around the three submissions, in between which the GPU may run dry. */
struct bracket_calls {
	uint64_t entered_ns, returned_ns; /* the program's own call */
	uint64_t closed_ns;		  /* the closing bracket has been submitted */
};

/* The message ends with as much of the union as the mode fills; with none if that failed. */
struct bracket_finished {
	struct pq_batch_record batch; /* process and submitted_ns identify it */
	uint64_t ticks[2];	      /* the engine's TIMESTAMP, before and after */
	uint32_t context_ticks[2];    /* its CTX_TIMESTAMP; equal if there is none */
	uint32_t mode, padding; /* BRACKET_TIMES where the settings' mode cannot serve the engine */
	/* In that case, on a render or compute engine: whether the batch did any work. */
	uint32_t vertices[2];
	uint64_t invocations[2]; /* of compute shaders */
	struct bracket_calls calls;
	union {
		struct pq_snapshot_slot snapshots[2];
		struct {
			uint64_t flags;
			struct oa_raw raw;
		} query;
	};
};
