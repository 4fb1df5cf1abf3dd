/* The recent reports of an unfiltered stream, from which each batch is charged its part. No I/O. */
#pragma once

#include "perfquery/kernel/kernel.h"
#include "perfquery/oa/walker.h"

struct history_point {
	uint64_t values[OA_REPORT_RAW_COUNT]; /* extended, so that they never wrap */
	uint32_t running;		      /* whose the span from here to the next point is */
	uint32_t flags;			      /* of the span that ends here */
	bool is_left_out;		      /* that span is a long gap */
	uint64_t charged_ticks;		      /* how far the span from here has been charged */
};

struct history {
	struct pq_walker walker;
	ARRAY_OF(struct history_point) points;
};

/* All ticks are those of reports, extended. */
struct history_claim {
	uint64_t begin_ticks, end_ticks;
	uint64_t next_ticks;		   /* when the context's next batch began, or UINT64_MAX */
	const struct oa_sample *snapshots; /* two of the global counters, or NULL */
};

struct history_charge {
	struct oa_raw raw;
	uint32_t flags;
	uint32_t context; /* the hardware's id, or OA_NO_CONTEXT */
	bool is_divided;  /* a span was divided by time between this batch and its neighbour */
};

void
history_init(struct history *history, const struct oa_gpu *gpu);

/* @now_ticks need only be right to a second. False if memory ran out. */
bool
history_add(struct history *history, const struct pq_kernel_reports *reports, uint64_t now_ticks);

/* Drops what spans from @ticks on do not need, and more if there is too much. */
void
history_forget(struct history *history, uint64_t ticks);

/* The time of the first point from @ticks on, or UINT64_MAX if there is none yet. */
uint64_t
history_get_next_ticks(const struct history *history, uint64_t ticks);

/* A context's batches must be charged in order. */
void
history_charge(struct history *history, const struct history_claim *claim,
	       struct history_charge *charge);
