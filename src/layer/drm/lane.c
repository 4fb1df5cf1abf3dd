/* Encodings: Mesa's genxml (gen75.xml, gen8.xml) and the kernel's intel_gpu_commands.h. */
#include "layer/drm/lane.h"

#include <assert.h>

#include "capture/spool.h"
#include "layer/drm/compute.h"
#include "layer/drm/history.h"

/* Haswell's forms. From Gen8 on, a second address dword makes each one longer. */
#define PIPE_CONTROL 0x7a000003
#define MI_FLUSH_DW 0x13000002
#define MI_STORE_REGISTER_MEM 0x12000001
#define WRITE_TIMESTAMP (3u << 14)
#define COMMAND_STREAMER_STALL (1u << 20)

#define MI_LOAD_REGISTER_IMM 0x11000001
#define OAG_MMIO_TRIGGER 0xdb1c
#define RENDER_BASE 0x2000
#define CTX_TIMESTAMP 0x3a8
#define CS_INVOCATION_COUNT 0x290
#define IA_VERTICES_COUNT 0x310
#define ENGINE_RELATIVE (1u << 19)

#define NOT_WRITTEN UINT64_MAX

/* Each takes two batch buffers, so this bounds the memory for a program that never waits. */
#define MAX_FLIGHTS 1024

/* As the GPU writes it. Its size keeps the reports aligned to 64 bytes. */
struct slot_memory {
	struct pq_snapshot_slot snapshots[2];
	uint64_t ticks[2];
	uint32_t context_ticks[2];
	uint32_t vertices[2];
	uint64_t invocations[2];
	uint64_t padding[2];
};

static_assert(sizeof(struct slot_memory) % 64 == 0, "reports need 64-byte alignment");

#define SLOTS_PER_BUFFER (PQ_BATCH_BUFFER_BYTES / sizeof(struct slot_memory))

/* The OA unit serves one context at a time. Without a line for it, a busy one would keep it. */
static pthread_mutex_t line_for_unit = PTHREAD_MUTEX_INITIALIZER;

void
lanes_forget(void)
{
	pthread_mutex_init(&line_for_unit, NULL);
}

static struct slot_memory *
memory_of(const struct lane_flight *flight)
{
	return (void *)((char *)flight->slot.buffer.map + flight->slot.offset_bytes);
}

static int
set_up(struct lane *lane, const struct capture_settings *control)
{
	char set_name[sizeof(control->batch_set)] = "";

	int ret = pq_batch_attach(lane->device, &lane->target, &lane->batch);
	if (ret || lane->mode == BRACKET_TIMES)
		return ret;
	memcpy(set_name, control->batch_set, sizeof(set_name) - 1);
	ret = pq_catalog_find_set(lane->device->catalog, set_name, &lane->set);
	if (ret || lane->mode != BRACKET_QUERIES)
		return ret;

	const struct pq_sampler_options options = { sizeof(options), pq_batch_get_sink(lane->batch),
						    PQ_SAMPLER_DRAIN_THREAD };
	ret = pq_sampler_create(lane->device, &options, &lane->sampler);
	return ret ? ret : pq_result_create(lane->set, &lane->result);
}

static bool
has_pipeline(const struct lane *lane)
{
	return lane->engine_class == PQ_ENGINE_RENDER || lane->engine_class == PQ_ENGINE_COMPUTE;
}

/* Snapshots are the render engine's, and i915's per-context unit follows one slot
 * (oa_pin_context()). */
static enum bracket_mode
choose_mode(const struct layer_engine *engine, enum bracket_mode wanted)
{
	return engine->class != PQ_ENGINE_RENDER ||
			       (engine->is_later_slot && wanted == BRACKET_QUERIES)
		       ? BRACKET_TIMES
		       : wanted;
}

struct lane *
lane_create(struct pq_device *device, const struct layer_submission *submission,
	    const struct capture_settings *control)
{
	struct lane *lane = calloc(1, sizeof(*lane));

	if (!lane)
		return NULL;
	pthread_mutex_init(&lane->lock, NULL);
	lane->device = device;
	lane->target = submission->target;
	lane->engine_class = submission->engine.class;
	lane->mode = choose_mode(&submission->engine, control->bracket_mode);
	/* From Gen12 on, a batch cannot read the global counters. xe lets it ask for a report. */
	lane->has_triggers = control->bracket_mode == BRACKET_MARKERS && has_pipeline(lane) &&
			     device->gpu.platform.generation->context_only_in_switches &&
			     device->kernel == &pq_xe_ops;
	if (set_up(lane, control) == 0)
		return lane;
	lane_destroy(lane);
	return NULL;
}

void
lane_destroy(struct lane *lane)
{
	array_for_each(flight, &lane->flights)
		pq_query_destroy(flight->query);
	pq_sampler_destroy(lane->sampler);
	pq_result_destroy(lane->result);
	array_for_each(buffer, &lane->buffers)
		pq_batch_get_sink(lane->batch)->free(lane->batch, buffer);
	pq_batch_destroy(lane->batch);
	pthread_mutex_destroy(&lane->lock);
	free(lane->buffers.items);
	free(lane->free_slots.items);
	free(lane->flights.items);
	free(lane);
}

static bool
add_slots(struct lane *lane)
{
	struct pq_buffer buffer;

	if (!array_reserve(&lane->buffers, 1) ||
	    !array_reserve(&lane->free_slots, (lane->buffers.count + 1) * SLOTS_PER_BUFFER) ||
	    pq_batch_get_sink(lane->batch)->alloc(lane->batch, PQ_BATCH_BUFFER_BYTES, &buffer))
		return false;
	lane->buffers.items[lane->buffers.count++] = buffer;
	for (size_t i = 0; i < SLOTS_PER_BUFFER; i++)
		lane->free_slots.items[lane->free_slots.count++] =
			(struct lane_slot){ buffer, i * sizeof(struct slot_memory) };
	return true;
}

static int
emit(struct lane *lane, const struct lane_flight *flight, struct pq_commands commands)
{
	uint64_t serial;

	commands.buffer = &flight->slot.buffer;
	return pq_batch_get_sink(lane->batch)->emit(lane->batch, &commands, &serial);
}

/* Written once all earlier commands have finished. */
static int
emit_timestamp(struct lane *lane, const struct lane_flight *flight, size_t side)
{
	uint32_t extra = lane->device->gpu.platform.generation->address_dwords - 1u;
	uint32_t offset = flight->slot.offset_bytes + offsetof(struct slot_memory, ticks) +
			  side * sizeof(uint64_t);
	const uint32_t pipe_control[6] = { PIPE_CONTROL + extra,
					   COMMAND_STREAMER_STALL | WRITE_TIMESTAMP, offset };
	const uint32_t flush[5] = { (MI_FLUSH_DW | WRITE_TIMESTAMP) + extra, offset };
	const uint16_t address_index = has_pipeline(lane) ? 2 : 1;

	return emit(lane, flight,
		    (struct pq_commands){ .dwords = has_pipeline(lane) ? pipe_control : flush,
					  .dword_count = (has_pipeline(lane) ? 5 : 4) + extra,
					  .address_indexes = &address_index,
					  .address_count = 1 });
}

/* @address is relative to the engine's registers. */
static int
emit_store(struct lane *lane, const struct lane_flight *flight, uint32_t address, const void *to)
{
	bool is_render = lane->engine_class == PQ_ENGINE_RENDER;
	const uint32_t store[] = { (MI_STORE_REGISTER_MEM + 1) | (is_render ? 0 : ENGINE_RELATIVE),
				   address + (is_render ? RENDER_BASE : 0),
				   (const char *)to - (const char *)flight->slot.buffer.map, 0 };
	const uint16_t address_index = 2;

	return emit(lane, flight,
		    (struct pq_commands){ store, ARRAY_SIZE(store), NULL, &address_index, 1 });
}

/*
 * From Gen8 on, a context has a clock that runs only while it does. With no snapshots, statistics
 * tell whether the batch did any work: iris sends its state for compute even if it never uses that.
 */
static int
emit_registers(struct lane *lane, const struct lane_flight *flight, size_t side)
{
	const struct slot_memory *memory = memory_of(flight);
	const char *invocations = (const char *)&memory->invocations[side];

	if (!has_pipeline(lane) || lane->device->gpu.platform.generation->address_dwords == 1)
		return 0;

	int ret = emit_store(lane, flight, CTX_TIMESTAMP, &memory->context_ticks[side]);
	if (ret || lane->mode != BRACKET_TIMES)
		return ret;
	for (uint32_t half = 0; !ret && half < sizeof(uint64_t); half += sizeof(uint32_t))
		ret = emit_store(lane, flight, CS_INVOCATION_COUNT + half, invocations + half);
	if (!ret && lane->engine_class == PQ_ENGINE_RENDER)
		ret = emit_store(lane, flight, IA_VERTICES_COUNT, &memory->vertices[side]);
	return ret;
}

static bool
takes_snapshots(const struct lane *lane)
{
	return lane->mode == BRACKET_MARKERS || lane->mode == BRACKET_REGISTERS;
}

static int
emit_snapshot(struct lane *lane, const struct lane_flight *flight, size_t side)
{
	const struct oa_generation *generation = lane->device->gpu.platform.generation;
	const uint32_t trigger[] = { MI_LOAD_REGISTER_IMM, OAG_MMIO_TRIGGER, flight->id };
	struct pq_snapshot_commands written;

	if (lane->has_triggers && pq_batch_emit(lane->batch, trigger, ARRAY_SIZE(trigger)))
		return -ENOMEM;
	if (!takes_snapshots(lane))
		return 0;

	struct oa_set set = lane->set->linked;
	if (lane->mode != BRACKET_MARKERS || generation->scope == OA_SCOPE_CONTEXT)
		set.uuid[0] = '\0';

	const struct pq_snapshot_request request = {
		.generation = generation,
		.set = &set,
		.slot_offset_bytes =
			flight->slot.offset_bytes + side * sizeof(struct pq_snapshot_slot),
		.id = flight->id,
		.needs_stall = side == 0,
	};
	pq_snapshot_write(&request, &written);
	return emit(lane, flight, written.commands);
}

static void
drop_query(struct lane_flight *flight)
{
	pq_query_destroy(flight->query);
	flight->query = NULL;
}

static void
begin_query(struct lane *lane, struct lane_flight *flight)
{
	pthread_mutex_lock(&line_for_unit);
	if (pq_query_create(lane->sampler, lane->set, &flight->query) ||
	    pq_query_begin(flight->query))
		drop_query(flight);
	pthread_mutex_unlock(&line_for_unit);
}

static struct lane_flight *
newest(const struct lane *lane)
{
	return &lane->flights.items[lane->flights.count - 1];
}

bool
lane_prepare(struct lane *lane, const struct pq_batch_record *batch, bool is_announced)
{
	if (lane->flights.count == MAX_FLIGHTS || !array_reserve(&lane->flights, 1) ||
	    (!lane->free_slots.count && !add_slots(lane)))
		return false;

	struct lane_flight *flight = &lane->flights.items[lane->flights.count++];
	lane->last_id = lane->last_id % UINT32_MAX + 1;
	*flight = (struct lane_flight){ .batch = *batch,
					.slot = lane->free_slots.items[--lane->free_slots.count],
					.id = lane->last_id,
					.is_announced = is_announced };
	memory_of(flight)->ticks[0] = memory_of(flight)->ticks[1] = NOT_WRITTEN;
	memset(memory_of(flight)->context_ticks, 0, sizeof(memory_of(flight)->context_ticks));
	if (lane->sampler)
		begin_query(lane, flight);
	/* Whatever is not emitted is not written, which collecting finds out. */
	if (emit_snapshot(lane, flight, 0) == 0 && emit_timestamp(lane, flight, 0) == 0)
		emit_registers(lane, flight, 0);
	return true;
}

bool
lane_open(struct lane *lane, const struct layer_submission *submission)
{
	struct lane_flight *flight = newest(lane);

	if (pq_batch_flush_after(lane->batch, submission->waits, submission->wait_count) == 0) {
		flight->calls.entered_ns = monotonic_ns();
		return true;
	}
	drop_query(flight);
	lane->free_slots.items[lane->free_slots.count++] = flight->slot;
	lane->flights.count--;
	return false;
}

const uint64_t *
lane_get_ticks(const struct lane *lane)
{
	return memory_of(newest(lane))->ticks;
}

void
lane_close(struct lane *lane, bool was_submitted)
{
	struct lane_flight *flight = newest(lane);

	flight->is_refused = !was_submitted;
	flight->calls.returned_ns = monotonic_ns();
	/* The kernel has flushed the batch, and the timestamp's landing vouches for this store. */
	if (emit_registers(lane, flight, 1) == 0 && emit_timestamp(lane, flight, 1) == 0)
		emit_snapshot(lane, flight, 1);
	if (flight->query && pq_query_end(flight->query))
		drop_query(flight);
	pq_batch_flush(lane->batch);
	flight->calls.closed_ns = monotonic_ns();
}

static bool
has_landed(const struct lane *lane, const struct lane_flight *flight, size_t side)
{
	const struct slot_memory *memory = memory_of(flight);

	return history_has_landed(&memory->ticks[side]) &&
	       (!takes_snapshots(lane) ||
		pq_snapshot_has_landed(&memory->snapshots[side], flight->id));
}

static int
wait_for(const struct lane *lane, const struct lane_flight *flight, uint64_t timeout_ns)
{
	return pq_batch_get_sink(lane->batch)->wait(lane->batch, &flight->slot.buffer, timeout_ns);
}

/* Whether the GPU will write no more of the flight's slot. */
static bool
is_over(const struct lane *lane, const struct lane_flight *flight, bool asks_kernel)
{
	return has_landed(lane, flight, 1) || has_landed(lane, newest(lane), 1) ||
	       (asks_kernel && wait_for(lane, flight, 0) != -ETIME);
}

/* False if the flight's query has no result yet. */
static bool
send_result(struct lane *lane, struct lane_flight *flight)
{
	const struct slot_memory *memory = memory_of(flight);
	size_t size_bytes = offsetof(struct bracket_finished, snapshots);
	struct bracket_finished message;

	if (!flight->batch.retired_ns)
		flight->batch.retired_ns = MAX(monotonic_ns(), flight->batch.submitted_ns);
	if (!has_landed(lane, flight, 0) || !has_landed(lane, flight, 1))
		flight->batch.gap = PQ_BATCH_DROPPED;

	int ret = flight->query && !flight->batch.gap ? pq_query_poll(flight->query, lane->result)
						      : -ENODATA;
	if (ret == -EAGAIN)
		return false;
	message.batch = flight->batch;
	memcpy(message.ticks, memory->ticks, sizeof(message.ticks));
	memcpy(message.context_ticks, memory->context_ticks, sizeof(message.context_ticks));
	message.mode = lane->mode;
	message.padding = 0;
	memcpy(message.vertices, memory->vertices, sizeof(message.vertices));
	memcpy(message.invocations, memory->invocations, sizeof(message.invocations));
	message.calls = flight->calls;
	if (ret == 0) {
		message.query.flags = lane->result->flags;
		message.query.raw = lane->result->raw;
		size_bytes += sizeof(message.query);
	} else if (takes_snapshots(lane)) {
		memcpy(message.snapshots, memory->snapshots, sizeof(message.snapshots));
		size_bytes += sizeof(message.snapshots);
	}
	compute_settle(&message);
	if (flight->is_announced && !flight->is_refused)
		pq_spool_add(BRACKET_FINISHED, &message, size_bytes, NULL, 0);
	return true;
}

void
lane_collect(struct lane *lane, bool asks_kernel)
{
	size_t count = 0;

	array_for_each(flight, &lane->flights) {
		if (!is_over(lane, flight, asks_kernel) || !send_result(lane, flight))
			break;
		history_settle(flight->batch.submitted_ns);
		drop_query(flight);
		lane->free_slots.items[lane->free_slots.count++] = flight->slot;
		count++;
	}
	array_erase(&lane->flights, 0, count);
}

void
lane_wait(struct lane *lane, uint64_t timeout_ns)
{
	const struct timespec nap = { 0, (long)MIN(timeout_ns, NS_PER_MS) };

	/* A query's result comes with the OA report after it. */
	if (has_landed(lane, lane->flights.items, 1))
		nanosleep(&nap, NULL);
	else
		wait_for(lane, lane->flights.items, timeout_ns);
}
