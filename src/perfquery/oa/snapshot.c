/* Encodings: Mesa's genxml (gen75.xml, gen8.xml) and the kernel's intel_gpu_commands.h. */
#include "perfquery/oa/snapshot.h"

#include <assert.h>

/* Haswell's forms. From Gen8 on, a second address dword makes each one longer. */
#define MI_REPORT_PERF_COUNT 0x14000001
#define MI_STORE_REGISTER_MEM 0x12000001
#define PIPE_CONTROL 0x7a000003
/* The same length everywhere: Haswell has a reserved dword before the address. */
#define MI_STORE_DATA_IMM 0x10000002

/* Up to Broadwell a command streamer stall is invalid without another stall beside it. */
#define STALL_FLAGS (COMMAND_STREAMER_STALL | 1u << 1)
#define COMMAND_STREAMER_STALL (1u << 20)

#define MI_LOAD_REGISTER_IMM 0x11000001

#define OACONTROL 0x2360
/* Enabled, with format 5 (A45_B8_C8), no timer and no context filter. */
#define OACONTROL_COUNT (5u << 2 | 1u)

#define RENDER_BASE 0x2000
#define ENGINE_RELATIVE (1u << 19)
#define CTX_TIMESTAMP 0x23a8
#define TIMESTAMP 0x2358
#define PERFCNT(n) (0x91b8 + 8 * (n))

static_assert(sizeof(struct pq_snapshot_slot) % 64 == 0, "reports need 64-byte alignment");

static const uint32_t statistic_registers[OA_STAT_COUNT] = {
	0x2310, 0x2318, 0x2320, 0x2300, 0x2308, 0x2328, 0x2330, 0x2338, 0x2340, 0x2348,
	0x2350, 0x2290, 0x5240, 0x5248, 0x5250, 0x5258, 0x5200, 0x5208, 0x5210, 0x5218,
};

struct writer {
	const struct pq_snapshot_request *request;
	struct pq_snapshot_commands *out;
	uint32_t extra_dwords;
};

#define SLOT(member) offsetof(struct pq_snapshot_slot, member)

static void
put(struct writer *writer, uint32_t dword)
{
	assert(writer->out->commands.dword_count < ARRAY_SIZE(writer->out->dwords));
	writer->out->dwords[writer->out->commands.dword_count++] = dword;
}

static void
put_address(struct writer *writer, size_t offset_in_slot)
{
	struct pq_commands *commands = &writer->out->commands;

	writer->out->address_indexes[commands->address_count++] = commands->dword_count;
	put(writer, writer->request->slot_offset_bytes + offset_in_slot);
	if (writer->extra_dwords)
		put(writer, 0);
}

static void
store_register(struct writer *writer, uint32_t address, size_t offset_in_slot, size_t size_bytes)
{
	bool is_relative =
		writer->request->has_own_engine && address / 0x1000 == RENDER_BASE / 0x1000;

	for (size_t half = 0; half < size_bytes; half += sizeof(uint32_t)) {
		put(writer, (MI_STORE_REGISTER_MEM + writer->extra_dwords) |
				    (is_relative ? ENGINE_RELATIVE : 0));
		put(writer, address + half - (is_relative ? RENDER_BASE : 0));
		put_address(writer, offset_in_slot + half);
	}
}

static void
load_control(struct writer *writer, uint32_t value)
{
	put(writer, MI_LOAD_REGISTER_IMM);
	put(writer, OACONTROL);
	put(writer, value);
}

/* All of them, because queries of sets that share a configuration share one running total. */
static void
store_global_registers(struct writer *writer)
{
	size_t offset = SLOT(global_registers);

	for (const struct oa_register_run *run = writer->request->generation->global_registers;
	     run->count; run++) {
		for (uint32_t i = 0; i < run->count; i++, offset += sizeof(uint32_t))
			store_register(writer, run->address + i * run->stride_bytes, offset,
				       sizeof(uint32_t));
	}
}

/* Haswell's contexts have no clock. */
static void
store_compute_registers(struct writer *writer)
{
	store_register(writer, statistic_registers[OA_STAT_CS_INVOCATIONS],
		       SLOT(statistics) + OA_STAT_CS_INVOCATIONS * sizeof(uint64_t),
		       sizeof(uint64_t));
	if (writer->extra_dwords)
		store_register(writer, CTX_TIMESTAMP, SLOT(context_ticks), sizeof(uint32_t));
}

void
pq_snapshot_write(const struct pq_snapshot_request *request, struct pq_snapshot_commands *out)
{
	struct writer writer = { request, out, request->generation->address_dwords - 1u };
	const struct oa_set *set = request->set;

	out->commands = (struct pq_commands){ .dwords = out->dwords,
					      .address_indexes = out->address_indexes };
	if (request->needs_stall) {
		put(&writer, PIPE_CONTROL + writer.extra_dwords);
		put(&writer, request->has_own_engine ? COMMAND_STREAMER_STALL : STALL_FLAGS);
		for (uint32_t i = 0; i < 3 + writer.extra_dwords; i++)
			put(&writer, 0);
	}
	if (request->control == PQ_CONTROL_LOAD)
		load_control(&writer, OACONTROL_COUNT);
	if (set->uuid[0] || request->wants_report) {
		put(&writer, MI_REPORT_PERF_COUNT + writer.extra_dwords);
		put_address(&writer, SLOT(report));
		put(&writer, request->id);
		if (request->has_global_unit)
			store_global_registers(&writer);
	}
	if (request->control == PQ_CONTROL_CLEAR)
		load_control(&writer, 0);
	store_register(&writer, TIMESTAMP, SLOT(timestamp), sizeof(uint64_t));
	for (uint32_t i = 0; i < 2; i++) {
		if (set->reads[OA_RAW_PERFCNT + i] && request->generation->has_perfcnt)
			store_register(&writer, PERFCNT(i), SLOT(perfcnt) + i * sizeof(uint64_t),
				       sizeof(uint64_t));
	}
	for (uint32_t i = 0; set->reads_registers && i < OA_STAT_COUNT; i++) {
		if (set->reads[OA_RAW_STAT + i])
			store_register(&writer, statistic_registers[i],
				       SLOT(statistics) + i * sizeof(uint64_t), sizeof(uint64_t));
	}
	if (request->is_on_compute)
		store_compute_registers(&writer);

	put(&writer, MI_STORE_DATA_IMM);
	if (!writer.extra_dwords)
		put(&writer, 0);
	put_address(&writer, SLOT(landed_id));
	put(&writer, request->id);
}

bool
pq_snapshot_has_begun(const struct pq_snapshot_slot *slot, uint32_t id)
{
	return __atomic_load_n((const uint32_t *)slot, __ATOMIC_ACQUIRE) == id;
}

bool
pq_snapshot_has_landed(const struct pq_snapshot_slot *slot, uint32_t id)
{
	return __atomic_load_n(&slot->landed_id, __ATOMIC_ACQUIRE) == id;
}

/* Intel's metrics-library watches the same places (IsMirpcCompleted()): PEC 62 and 63. */
#define LAST_COUNTERS_OFFSET (32 + 62 * sizeof(uint64_t))
#define NOT_WRITTEN UINT64_C(0xd15ab1edd15ab1ed)

void
pq_snapshot_prepare(const struct oa_generation *generation, struct pq_snapshot_slot *slot)
{
	static const uint64_t planted[] = { NOT_WRITTEN, NOT_WRITTEN };

	if (generation->has_late_snapshots)
		memcpy(slot->report + LAST_COUNTERS_OFFSET, planted, sizeof(planted));
}

bool
pq_snapshot_is_landing(const struct oa_generation *generation, const struct pq_snapshot_slot *slot,
		       uint32_t id)
{
	const uint64_t *last = (const void *)(slot->report + LAST_COUNTERS_OFFSET);

	return generation->has_late_snapshots &&
	       (!pq_snapshot_has_begun(slot, id) ||
		__atomic_load_n(&last[0], __ATOMIC_ACQUIRE) == NOT_WRITTEN ||
		__atomic_load_n(&last[1], __ATOMIC_ACQUIRE) == NOT_WRITTEN);
}

void
pq_snapshot_decode(const struct oa_generation *generation, const struct pq_snapshot_slot *slot,
		   struct oa_sample *sample)
{
	const uint32_t *stored = slot->global_registers;

	oa_report_decode(generation->query_format, slot->report, sample);
	for (const struct oa_register_run *run = generation->global_registers; run->count; run++) {
		for (uint32_t i = 0; i < run->count; i++)
			sample->values[run->raw + i] = *stored++;
	}
}
