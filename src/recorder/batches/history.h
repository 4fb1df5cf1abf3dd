/* The recent reports of an unfiltered stream, from which each batch is charged its part. No I/O. */
#pragma once

#include "perfquery/kernel/kernel.h"
#include "perfquery/oa/walker.h"

struct history_point {
	uint64_t values[OA_REPORT_RAW_COUNT]; /* extended, so that they never wrap */
	uint32_t flags;			      /* of the span that ends here */
	bool is_left_out;		      /* that span is a long gap */
	bool is_switch;

	/* Of the span from here to the next point, for each engine. */
	bool is_charged[PQ_OA_ENGINE_COUNT];
	uint32_t running[PQ_OA_ENGINE_COUNT];
	uint64_t charged_ticks[PQ_OA_ENGINE_COUNT]; /* how far */
};

struct history_owner {
	uint32_t context, process;
	uint64_t last_ticks;
};

struct history {
	struct pq_walker walker;
	ARRAY_OF(struct history_point) points;
	ARRAY_OF(struct history_owner) owners; /* of the contexts of recent batches */
};

/* All ticks are those of reports, extended. */
struct history_claim {
	uint64_t begin_ticks, end_ticks;
	uint64_t next_ticks;		   /* when the context's next batch began, or UINT64_MAX */
	const struct oa_sample *snapshots; /* two of the global counters, or NULL */
	uint64_t running_ticks; /* between the two, by the context's own clock; 0 if unknown */
	enum pq_oa_engine engine;
	uint32_t process;
};

static inline uint64_t
history_point_get_ticks(const struct history_point *point)
{
	return point->values[OA_RAW_TIME];
}

struct history_charge {
	struct oa_raw raw;
	uint32_t flags;
	uint32_t context; /* the hardware's id, or OA_NO_CONTEXT */
	bool is_divided;  /* it shares a span with its neighbour, or with its process's other engine
			   */
};

void
history_init(struct history *history, const struct oa_gpu *gpu);

void
history_release(struct history *history);

/* @now_ticks need only be right to a second. False if memory ran out. */
bool
history_add(struct history *history, const struct pq_kernel_reports *reports, uint64_t now_ticks);

/* Drops what spans from @ticks on do not need, and more if there is too much. */
void
history_forget(struct history *history, uint64_t ticks);

/* The time of the first point from @ticks on, or UINT64_MAX if there is none yet. */
uint64_t
history_get_next_ticks(const struct history *history, uint64_t ticks);

/*
 * Learns whose the claim's context is, so that batches on the other engine know it from a stranger.
 * False if it is too early: no report has come since the claim's beginning.
 */
bool
history_note_owner(struct history *history, const struct history_claim *claim);

/* A context's batches must be charged in order. */
void
history_charge(struct history *history, const struct history_claim *claim,
	       struct history_charge *charge);
