/* Encodings: the kernel's intel_gpu_commands.h. */
#include "cli/doctor/probe.h"

#include <poll.h>

#include "perfquery/batch-private.h"

/* It polls memory until that is at least its operand. */
#define MI_SEMAPHORE_WAIT (0x1cu << 23 | 1u << 15 | 1u << 12 | 2)
#define MI_STORE_REGISTER_MEM 0x12000002
#define PIPE_CONTROL 0x7a000004
#define STALL_AND_WRITE_TIMESTAMP (1u << 20 | 3u << 14)
#define RENDER_CTX_TIMESTAMP 0x23a8

#define PATIENCE_NS (5 * NS_PER_S)

int
probe_open(struct pq_device *device, bool is_compute, struct probe *probe)
{
	*probe = (struct probe){ 0 };

	int ret = pq_batch_create_on(device, is_compute, &probe->batch);
	if (!ret)
		ret = pq_batch_get_sink(probe->batch)
			      ->alloc(probe->batch, sizeof(*probe->memory), &probe->buffer);
	probe->memory = probe->buffer.map;
	return ret;
}

void
probe_close(struct probe *probe)
{
	if (probe->memory) {
		__atomic_store_n(&probe->memory->released, UINT32_MAX, __ATOMIC_SEQ_CST);
		probe_finish(probe);
		pq_batch_get_sink(probe->batch)->free(probe->batch, &probe->buffer);
	}
	pq_batch_destroy(probe->batch);
}

/* Dword 2 is an offset in the probe's memory. */
static int
emit(struct probe *probe, const uint32_t *dwords, size_t count)
{
	const uint16_t address_index = 2;
	const struct pq_commands commands = { dwords, count, &probe->buffer, &address_index, 1 };
	uint64_t serial;

	return pq_batch_get_sink(probe->batch)->emit(probe->batch, &commands, &serial);
}

int
probe_hold(struct probe *probe)
{
	const uint32_t wait[4] = { MI_SEMAPHORE_WAIT, ++probe->hold_count,
				   offsetof(struct probe_memory, released) };

	return emit(probe, wait, ARRAY_SIZE(wait));
}

void
probe_release(struct probe *probe)
{
	__atomic_store_n(&probe->memory->released, probe->memory->released + 1, __ATOMIC_SEQ_CST);
}

int
probe_finish(struct probe *probe)
{
	int ret = pq_batch_flush(probe->batch);

	return ret ? ret
		   : pq_batch_get_sink(probe->batch)
			       ->wait(probe->batch, &probe->buffer, PATIENCE_NS);
}

int
probe_bracket(struct probe *probe, size_t side)
{
	const uint32_t stamp[6] = { PIPE_CONTROL, STALL_AND_WRITE_TIMESTAMP,
				    offsetof(struct probe_memory, ticks) +
					    side * sizeof(uint64_t) };
	const uint32_t store[4] = { MI_STORE_REGISTER_MEM, RENDER_CTX_TIMESTAMP,
				    offsetof(struct probe_memory, context_ticks) +
					    side * sizeof(uint32_t) };

	int ret = emit(probe, stamp, ARRAY_SIZE(stamp));
	ret = ret ? ret : emit(probe, store, ARRAY_SIZE(store));
	return ret ? ret : probe_finish(probe);
}

int
probe_run(struct probe *probe, int milliseconds)
{
	int ret = probe_hold(probe);

	ret = ret ? ret : pq_batch_flush(probe->batch);
	if (ret)
		return ret;
	poll(NULL, 0, milliseconds);
	probe_release(probe);
	return probe_finish(probe);
}
