/* What a frame asks of the driver and the GPU, in counts, which a busy machine does not change. */
#pragma once

#include "analysis/model/model.h"
#include "analysis/output.h"
#include "util/nearest.h"

enum work_kind {
	WORK_DRAWS,
	WORK_DISPATCHES,
	WORK_UPLOADED_BYTES,
	WORK_COMPILES,
	WORK_SYNCS,
	WORK_STATE_CHANGES,
	WORK_KIND_COUNT,
};

/* "draws", "uploaded_bytes", ... */
const char *
work_get_name(enum work_kind kind);

/* "bytes" or "calls". */
const char *
work_get_unit(enum work_kind kind);

/* WORK_KIND_COUNT if none has that name. */
enum work_kind
work_find(const char *name);

/* Why the recording has no such counts, or NULL. */
const char *
work_get_reason(const struct model *model);

/* The frame must have its details. */
void
work_count(const struct frame *frame, uint64_t counts[WORK_KIND_COUNT]);

/* A counter of the sets that the frames' draws were counted with. */
struct work_counter {
	struct pq_result *result; /* the model's */
	size_t index;
	const char *unit;
};

/* If there is none called nearest->wanted, offers those that there are, and returns false. */
bool
work_find_counter(const struct model *model, struct nearest *nearest, struct work_counter *out);

/* Absent if the frame was not counted. Adds the value's enum pq_result_flag to *@flags. */
struct cell
work_read_counter(const struct frame *frame, const struct work_counter *counter, uint32_t *flags);

/* Whether such a value of a counter grows with the work, unlike a share or a rate. */
bool
work_is_sum(const struct cell *cell, const char *unit);
