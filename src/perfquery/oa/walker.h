/*
 * Walks the reports of one OA stream in order, for queries, streams, batches and recordings alike.
 * It leaves out reports that cannot be right, extends their timestamps, tracks who runs, and marks
 * gaps. A span, from one report to the next, belongs to the context that ran after the first.
 * From DG2 on a compute engine runs beside the render engine, and the counters count both. No I/O.
 */
#pragma once

#include <perfquery/result.h>
#include <string.h>

#include "oa-metrics/block/accumulate.h"
#include "oa-metrics/gpu.h"

/* After so many in a row, it is the last good report that was wrong, or the clock was reset. */
#define PQ_WALKER_MAX_REFUSED 16

enum pq_oa_engine {
	PQ_OA_RENDER,
	PQ_OA_COMPUTE,
	PQ_OA_ENGINE_COUNT,
};

/* Spans, each ending at a report, that share their contexts and flags. */
struct pq_run {
	struct oa_block block;
	uint64_t index;			 /* of the first span, from 0 */
	uint64_t start_ticks, end_ticks; /* extended */
	/* Each is the hardware's id, OA_NO_CONTEXT or OA_UNKNOWN_CONTEXT. */
	uint32_t contexts[PQ_OA_ENGINE_COUNT];
	uint32_t context; /* the render engine's, or failing that the compute engine's */
	uint32_t flags;	  /* enum pq_result_flag */
	bool is_long;	  /* one span, in which counters may have wrapped */
};

struct pq_walker {
	const struct oa_gpu *gpu;
	const struct oa_format *format;
	struct oa_accumulator accumulator;
	uint64_t masks[OA_REPORT_RAW_COUNT];
	uint64_t safe_ticks; /* no counter can wrap in less */
	uint32_t id_mask;    /* of contexts; 0 if reports name none */
	bool is_periodic;    /* reports are due well within safe_ticks, so a long span is a gap */

	/* Of the last report that was taken. */
	bool has_last;
	uint64_t ticks;
	uint32_t running[PQ_OA_ENGINE_COUNT]; /* whose the time after it is */
	bool names_running;		      /* the report itself says so, of the render engine */

	bool reuses_ids; /* an id lasts only while its context stays on the engine */

	uint64_t span_count;
	size_t doubted_count;	    /* of the next spans, in which reports may be missing */
	unsigned int refused_count; /* since the last that was taken */
	unsigned int last;
	uint64_t reports[2][OA_REPORT_MAX_BYTES / 8]; /* the last one, and the one before its run */
};

/* What another clock tells of the next report, in extended ticks. */
struct pq_walker_bounds {
	uint64_t floor_ticks; /* it is the first time from here on that has the report's low bits */
	uint64_t ceiling_ticks;	 /* a report that leaps past this is a stale one */
	uint64_t boundary_ticks; /* no run holds spans that start on both sides of this */
};

void
pq_walker_init(struct pq_walker *walker, const struct oa_gpu *gpu, const struct oa_format *format,
	       bool is_periodic);

/*
 * Reports are missing, before or among the next @count or just after them: the kernel does not say
 * where. All those spans are flagged, and a context switch may have gone unseen in each.
 */
void
pq_walker_note_loss(struct pq_walker *walker, size_t count);

/*
 * Takes the first of @count reports, and as many more as make one run. That has no span if it is
 * the stream's first report, and is lent until the next call. Returns false if the report is left
 * out. Either way, go on after pq_run_get_report_count() reports.
 */
bool
pq_walker_step(struct pq_walker *walker, const uint8_t *first, size_t stride_bytes, size_t count,
	       const struct pq_walker_bounds *bounds, struct pq_run *run);

static inline size_t
pq_run_get_report_count(const struct pq_run *run)
{
	return run->block.count ? run->block.count : 1;
}

/* Sums leave such a span out, time included: counts are then too low, but shares stay true. */
static inline bool
pq_run_is_long_gap(const struct pq_run *run)
{
	return run->is_long && (run->flags & PQ_RESULT_REPORTS_LOST);
}

static inline bool
pq_run_has_both_engines(const struct pq_run *run)
{
	return run->contexts[PQ_OA_RENDER] != OA_NO_CONTEXT &&
	       run->contexts[PQ_OA_COMPUTE] != OA_NO_CONTEXT;
}

/* Whether a compute context's work is counted as that of the render engine's. */
static inline bool
pq_run_displaces_compute(const struct pq_run *run)
{
	return run->contexts[PQ_OA_COMPUTE] != OA_NO_CONTEXT &&
	       run->contexts[PQ_OA_COMPUTE] != run->context;
}

/* What to add to the run's flags where its counts are given as those of its `context`. */
static inline uint32_t
pq_walker_get_context_flags(const struct pq_walker *walker, const struct pq_run *run)
{
	return pq_run_has_both_engines(run) ||
			       (walker->reuses_ids && run->context < OA_UNKNOWN_CONTEXT)
		       ? PQ_RESULT_SHARED_GPU
		       : 0;
}

static inline const uint8_t *
pq_walker_get_last(const struct pq_walker *walker)
{
	return (const uint8_t *)walker->reports[walker->last];
}

/* Every format has at least 32 bits of time, and spans are measured with those. */
static inline uint32_t
pq_walker_read_ticks(const struct pq_walker *walker, const uint8_t *report)
{
	uint32_t ticks;

	memcpy(&ticks, report + walker->format->runs[0].offset_bytes, sizeof(ticks));
	return ticks;
}

/* Totals of no span: zeros, and the reasons for the counters that reports lack. */
void
pq_walker_clear_raw(const struct pq_walker *walker, struct oa_raw *raw);

void
pq_walker_add_run(const struct pq_walker *walker, const struct pq_run *run, struct oa_raw *raw);
