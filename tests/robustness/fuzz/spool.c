/*
 * The input is a byte that chooses the GPU and the mode, and then what a program has written to its
 * ring. All that the recorder makes of it must be a recording that reads to its end.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "recorder/batches/tracker.h"
#include "recorder/ring.h"

#define RING_BYTES 32768
#define REPORT_COUNT 64
#define PERIOD_TICKS 10000

struct run {
	struct pq_writer *writer;
	struct tracker *tracker;
};

static int
read_clock(struct pq_device *device, struct pq_kernel_clock *clock)
{
	*clock = (struct pq_kernel_clock){ 0, 36, monotonic_ns() };
	return 0;
}

static void
take_batch(void *user, const struct tracked_batch *batch)
{
	require(batch->record.gap < PQ_BATCH_GAP_COUNT);
	if (batch->result)
		pq_result_get_flags(batch->result);
}

static void
take_record(void *user, const struct pq_record *record)
{
	struct run *run = user;
	struct pq_record plain = *record;

	plain.type &= ~PQ_RECORD_KEEP;
	require(tracker_add_record(run->tracker, &plain));
	require(!pq_writer_forward(run->writer, record));
}

static void
add_reports(struct tracker *tracker, const struct oa_format *format)
{
	for (uint32_t i = 1; i <= REPORT_COUNT; i++) {
		uint32_t report[OA_REPORT_MAX_BYTES / 4] = { OA_REPORT_CONTEXT_SWITCH |
							     (i % 3 > 0) << 16 };

		report[format->runs[0].offset_bytes / 4] = i * PERIOD_TICKS;
		require(tracker_add_reports(
			tracker,
			&(struct pq_kernel_reports){ (uint8_t *)report, 1, format->size_bytes }));
	}
}

/* The last word of the data is also the head, which the program is free to set. */
static void
drain(struct pq_context *context, struct run *run, const uint8_t *data, size_t size)
{
	struct ring_reader reader = { context, take_record, run };
	struct ring ring = { aligned_alloc(64, sizeof(*ring.memory) + RING_BYTES), RING_BYTES };
	uint32_t head = 0;

	require(ring.memory);
	memset(ring.memory, 0, sizeof(*ring.memory) + RING_BYTES);
	memcpy(ring.memory->data, data, MIN(size, RING_BYTES));
	ring.memory->head = size;
	ring_drain(&ring, &reader);
	tracker_poll(run->tracker);
	memcpy(&head, data + size - MIN(size, sizeof(head)), MIN(size, sizeof(head)));
	ring.memory->head = head;
	ring_drain(&ring, &reader);
	tracker_finish(run->tracker);
	free(reader.copy.items);
	free(ring.memory);
}

static void
read_back(struct pq_context *context, int fd)
{
	const struct pq_record *record;
	struct pq_reader *reader;
	char path[32];
	int ret;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	require(!pq_reader_open(context, path, &reader));
	while (!(ret = pq_reader_next(reader, &record)))
		continue;
	require(ret == -ENODATA);
	pq_reader_close(reader);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const platforms[] = { "hsw", "sklgt2", "tglgt2", "bmg" };
	static const struct pq_kernel_ops kernel = { .read_clock = read_clock };
	unsigned int error_count;

	if (!size)
		return 0;

	struct pq_context *context = fuzz_context(&error_count);
	struct pq_device device = { context, .kernel = &kernel, .command_timestamp_hz = 12000000 };
	struct run run;
	struct tracker_options options = { &device, .has_stream = data[0] & 4, take_batch };
	int fd = memfd_create("recording", 0);

	require(!pq_catalog_open(context, platforms[data[0] % 4], &device.catalog));
	require(!pq_catalog_find_set(device.catalog, "Core", &options.set));
	device.gpu = device.catalog->sources.gpu;
	device.gpu.timestamp_hz = device.command_timestamp_hz;
	device.gpu.max_frequency_hz = NS_PER_S;
	require(!tracker_create(&options, &(struct capture_settings){ 0 }, &run.tracker));
	require(!pq_writer_create(context, fd, NULL, &run.writer));
	add_reports(run.tracker, device.gpu.platform.generation->stream_format);
	drain(context, &run, data + 1, size - 1);
	require(!pq_writer_finish(run.writer));
	read_back(context, fd);
	close(fd);
	pq_writer_destroy(run.writer);
	tracker_destroy(run.tracker);
	pq_catalog_close(device.catalog);
	pq_context_destroy(context);
	return 0;
}
