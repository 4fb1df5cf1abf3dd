/* The records of batches and processes. Each is a payload. */
#pragma once

#include <stdint.h>

enum pq_batch_record_type {
	PQ_RECORD_BATCH = 0x20100,
	PQ_RECORD_PROCESS = 0x20101,
	PQ_RECORD_PROCESS_TOTALS = 0x20102,
	/* Empty. The command's work cannot be told from others', so its totals are the stream's. */
	PQ_RECORD_WHOLE_GPU = 0x20103,
	/* u64 ns since the start: all counts up to then have been written. */
	PQ_RECORD_INTERVAL = 0x20104,
};

/* As both kernel drivers number them. */
enum pq_engine_class {
	PQ_ENGINE_RENDER,
	PQ_ENGINE_COPY,
	PQ_ENGINE_VIDEO,
	PQ_ENGINE_VIDEO_ENHANCE,
	PQ_ENGINE_COMPUTE,
	PQ_ENGINE_UNKNOWN,
};

enum pq_batch_source {
	PQ_BATCH_FROM_LAYER,
	/* From trace events. Readers skip these for processes that the layer followed. */
	PQ_BATCH_FROM_KERNEL,
};

/* Why a batch has no start and finish. */
enum pq_batch_gap {
	PQ_BATCH_TIMED,
	PQ_BATCH_NOT_COLLECTED, /* the process or the recording ended first */
	PQ_BATCH_DROPPED,	/* the GPU hung, or went away */
	PQ_BATCH_LONG_RUNNING,
	PQ_BATCH_PARALLEL,
	PQ_BATCH_PROTECTED,
	PQ_BATCH_UNKNOWN_ADDRESSES,
	PQ_BATCH_NO_RESOURCES,
	PQ_BATCH_GAP_COUNT,
};

static inline const char *
pq_batch_gap_describe(enum pq_batch_gap gap)
{
	static const char *const sentences[PQ_BATCH_GAP_COUNT] = {
		[PQ_BATCH_TIMED] = "the kernel's events do not tell",
		[PQ_BATCH_NOT_COLLECTED] =
			"the process or the measurement ended before the batch did",
		[PQ_BATCH_DROPPED] =
			"the GPU did not write the timestamps: it hung, or was unplugged",
		[PQ_BATCH_LONG_RUNNING] = "long-running submissions pass untouched",
		[PQ_BATCH_PARALLEL] = "parallel submissions pass untouched",
		[PQ_BATCH_PROTECTED] = "protected submissions pass untouched",
		[PQ_BATCH_UNKNOWN_ADDRESSES] =
			"the context's addresses are not known to leave room "
			"for timestamps",
		[PQ_BATCH_NO_RESOURCES] =
			"the kernel refused the timestamps' batch or its memory, or "
			"too many batches were in flight",
	};

	return gap < PQ_BATCH_GAP_COUNT ? sentences[gap] : "it was not timed";
}

/* Times are CLOCK_MONOTONIC, and 0 if unknown. Totals (pq_totals_encode()) may follow. */
struct pq_batch_record {
	uint32_t process;
	uint32_t thread;
	uint64_t
		context; /* the process's context or queue id; from the kernel, its fence context */
	uint8_t engine_class;
	uint8_t engine_instance;
	uint8_t source;
	uint8_t gap;
	uint32_t flags; /* enum pq_result_flag, for the times */
	uint64_t submitted_ns;
	uint64_t started_ns;
	uint64_t finished_ns;
	uint64_t retired_ns; /* when the CPU saw that it had finished */
	uint64_t running_ns; /* by its context's own clock, which stops while others run */
};

/* How long the batch ran; 0 if that is unknown. */
static inline uint64_t
pq_batch_record_get_gpu_ns(const struct pq_batch_record *batch)
{
	if (!batch->started_ns || batch->finished_ns < batch->started_ns)
		return 0;
	return batch->running_ns ? batch->running_ns : batch->finished_ns - batch->started_ns;
}

/* Names a process. A later one, as after an exec, replaces it. */
struct pq_process_record {
	uint32_t process;
	uint32_t reserved;
	char name[16]; /* padded with NULs */
};

/*
 * A process's batches since its previous record of this type, about every 100 ms if batches are not
 * kept. Their totals may follow.
 */
struct pq_process_totals_record {
	uint32_t process;
	uint32_t flags;
	uint64_t time_ns; /* when the last of them was submitted */
	uint64_t batch_count;
	uint64_t gpu_ns;
};
