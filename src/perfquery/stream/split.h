/* Sums the reports of an unfiltered stream, for the whole GPU and for each context. No I/O. */
#pragma once

#include "oa-metrics/block/accumulate.h"
#include "oa-metrics/gpu.h"
#include "util/array.h"

struct pq_split_row {
	uint32_t context; /* the hardware's id, OA_NO_CONTEXT or OA_UNKNOWN_CONTEXT */
	uint32_t flags;	  /* enum pq_result_flag */
	uint64_t values[OA_REPORT_RAW_COUNT];
};

struct pq_split {
	const struct oa_gpu *gpu;
	struct oa_accumulator accumulator;
	uint64_t masks[OA_REPORT_RAW_COUNT];
	uint64_t safe_ticks; /* no counter can wrap in less */

	bool has_last;
	bool follows_loss;
	uint8_t last[OA_REPORT_MAX_BYTES];
	uint32_t running;		    /* whose the time after `last` is */
	uint32_t flags;			    /* of every row */
	ARRAY_OF(struct pq_split_row) rows; /* in order of first appearance */
};

void
pq_split_init(struct pq_split *split, const struct oa_gpu *gpu, const struct oa_format *format);

void
pq_split_release(struct pq_split *split);

/* Reports are missing before the next one. */
void
pq_split_note_loss(struct pq_split *split);

/* Adds the spans that end at each of @count reports. Returns 0 or -ENOMEM. */
int
pq_split_add(struct pq_split *split, const uint8_t *first, size_t stride_bytes, size_t count);

/* The low 32 bits of the last report's timestamp. */
uint32_t
pq_split_get_last_ticks(const struct pq_split *split);

/* Forgets the rows. The next span starts at the last report. */
void
pq_split_clear(struct pq_split *split);

/* The totals of @row, or with NULL of all rows. Returns their flags. */
uint32_t
pq_split_get_raw(const struct pq_split *split, const struct pq_split_row *row, struct oa_raw *raw);
