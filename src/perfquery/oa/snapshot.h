/* One snapshot: the commands that take it, and the memory that they write. No I/O. */
#pragma once

#include <perfquery/sink.h>

#include "oa-metrics/link.h"

#define PQ_PERFCNT_MASK ((UINT64_C(1) << 44) - 1)

/* As the GPU writes it. Its size keeps the next one's report aligned to 64 bytes. */
struct pq_snapshot_slot {
	uint8_t report[OA_REPORT_MAX_BYTES];
	uint64_t timestamp;
	uint32_t landed_id; /* written last */
	uint32_t global_registers[19];
	uint64_t perfcnt[2];
	uint64_t statistics[OA_STAT_COUNT];
	uint32_t context_ticks; /* of a compute queue */
	uint32_t padding[13];
};

struct pq_snapshot_commands {
	uint32_t dwords[288];
	uint16_t address_indexes[72];
	struct pq_commands commands; /* points into the above; the caller sets its buffer */
};

/* What a snapshot does to Haswell's OACONTROL. */
enum pq_control {
	PQ_CONTROL_KEEP,
	PQ_CONTROL_LOAD,  /* before it */
	PQ_CONTROL_CLEAR, /* after it */
};

struct pq_snapshot_request {
	const struct oa_generation *generation;
	const struct oa_set *set;
	uint32_t slot_offset_bytes;
	uint32_t id;
	enum pq_control control;
	bool wants_report; /* even if the set has no OA counters */
	bool needs_stall;
	bool is_on_compute;   /* it stores that queue's statistic and clock, whatever the set */
	bool has_own_engine;  /* and that is not the render engine */
	bool has_global_unit; /* the stream samples, so the global counters run */
};

void
pq_snapshot_write(const struct pq_snapshot_request *request, struct pq_snapshot_commands *out);

/* Whether the GPU has begun, or finished, writing snapshot @id. */
bool
pq_snapshot_has_begun(const struct pq_snapshot_slot *slot, uint32_t id);
bool
pq_snapshot_has_landed(const struct pq_snapshot_slot *slot, uint32_t id);

/*
 * Where a report can land after its marker: prepares the slot for each use, and tells whether the
 * report of a snapshot that has landed is still on its way.
 */
void
pq_snapshot_prepare(const struct oa_generation *generation, struct pq_snapshot_slot *slot);
bool
pq_snapshot_is_landing(const struct oa_generation *generation, const struct pq_snapshot_slot *slot,
		       uint32_t id);

/* The report, with the counters from the global unit's registers put in their places. */
void
pq_snapshot_decode(const struct oa_generation *generation, const struct pq_snapshot_slot *slot,
		   struct oa_sample *sample);
