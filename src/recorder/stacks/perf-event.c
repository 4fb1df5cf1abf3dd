#include "recorder/stacks/perf-event.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What perf_event_mlock_kb grants a user for each processor. */
#define RING_BYTES (512u << 10)
#define PAGE_BYTES 4096u
#define STACK_BYTES (32u << 10)

/* AX to IP, and R8 to R15. */
#define REGISTER_MASK 0xff01ffu

struct sample {
	struct perf_event_header header;
	uint64_t time_ns;
	uint64_t abi;
	uint64_t registers[SNAPSHOT_REGISTER_COUNT];
	uint64_t room_bytes; /* the stack follows, and then how much of it was copied */
};

int
perf_event_start(struct perf_event *event, pid_t tid, uint64_t period_ns)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = period_ns,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = REGISTER_MASK,
		.sample_stack_user = STACK_BYTES,
		.exclude_hv = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	long fd = syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	/* At perf_event_paranoid 2, time in the kernel has no samples. */
	attributes.exclude_kernel = true;
	if (fd < 0)
		fd = syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;

	void *ring =
		mmap(NULL, PAGE_BYTES + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, (int)fd, 0);
	if (ring == MAP_FAILED) {
		int ret = -errno;

		close((int)fd);
		return ret;
	}
	*event = (struct perf_event){ (int)fd, ring };
	return 0;
}

static void
copy(const struct perf_event *event, uint64_t position, void *to, size_t size_bytes)
{
	const uint8_t *data = (const uint8_t *)event->ring + PAGE_BYTES;
	size_t offset = position % RING_BYTES, first_bytes = MIN(size_bytes, RING_BYTES - offset);

	memcpy(to, data + offset, first_bytes);
	memcpy((uint8_t *)to + first_bytes, data, size_bytes - first_bytes);
}

static bool
read_sample(const struct perf_event *event, uint64_t position, const struct sample *sample,
	    struct snapshot *snapshot)
{
	uint64_t copied_bytes = 0;

	if (sample->header.type != PERF_RECORD_SAMPLE || sample->abi == PERF_SAMPLE_REGS_ABI_NONE ||
	    sample->room_bytes > STACK_BYTES)
		return false;
	position += sizeof(*sample);
	if (sample->room_bytes)
		copy(event, position + sample->room_bytes, &copied_bytes, sizeof(copied_bytes));
	snapshot->time_ns = sample->time_ns;
	snapshot->known = SNAPSHOT_ALL_REGISTERS;
	snapshot->stack_bytes = MIN(copied_bytes, sample->room_bytes);
	memcpy(snapshot->registers, sample->registers, sizeof(snapshot->registers));
	copy(event, position, snapshot->stack, snapshot->stack_bytes);
	return true;
}

bool
perf_event_next(struct perf_event *event, struct snapshot *snapshot)
{
	struct perf_event_mmap_page *ring = event->ring;
	bool is_read = false;

	while (ring && !is_read &&
	       ring->data_tail != __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE)) {
		struct sample sample;

		copy(event, ring->data_tail, &sample, sizeof(sample));
		is_read = read_sample(event, ring->data_tail, &sample, snapshot);
		__atomic_store_n(&ring->data_tail, ring->data_tail + sample.header.size,
				 __ATOMIC_RELEASE);
	}
	return is_read;
}

void
perf_event_close(struct perf_event *event)
{
	if (!event->ring)
		return;
	munmap(event->ring, PAGE_BYTES + RING_BYTES);
	close(event->fd);
	event->ring = NULL;
}
