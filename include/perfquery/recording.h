/*
 * Recordings: append-only files of typed records, which extend the format of IGT's i915-perf and
 * xe-perf tools. docs/recording-format.md specifies them. Use each object from one thread at a
 * time.
 */
#ifndef PERFQUERY_RECORDING_H
#define PERFQUERY_RECORDING_H

#include <perfquery/device.h>
#include <perfquery/result.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pq_writer;
struct pq_reader;

/** Types from here to PQ_RECORD_LAST_USER are for applications. */
#define PQ_RECORD_FIRST_USER 0x30000u
#define PQ_RECORD_LAST_USER 0x3ffffu

#define PQ_RECORD_MAX_BYTES (64u << 20)

struct pq_record {
	uint32_t type;
	uint32_t pid, tid; /**< of the thread that it came from; 0 for the recorder's own */
	size_t size_bytes;
	const void *data; /**< aligned to 8 bytes */
};

struct pq_writer_options {
	size_t size;
	/** For a recording of OA reports: the GPU and the set, from its catalog. Else NULL. */
	struct pq_device *device;
	const struct pq_metric_set *set;
};

/**
 * Start a recording on @fd, which stays the caller's and may be a pipe. As with write(2), a
 * pipe that has no reader raises SIGPIPE.
 *
 * @param options may be NULL
 * @return 0, or -EINVAL unless the device and the set come together.
 * @since 0.1
 */
PQ_API int
pq_writer_create(struct pq_context *context, int fd, const struct pq_writer_options *options,
		 struct pq_writer **out);

/**
 * Append a record. It is buffered. After a write has failed, every call returns that error.
 *
 * @param type from PQ_RECORD_FIRST_USER to PQ_RECORD_LAST_USER
 * @return 0, -E2BIG above PQ_RECORD_MAX_BYTES, or the error of writing.
 * @since 0.1
 */
PQ_API int
pq_writer_add(struct pq_writer *writer, uint32_t type, const void *data, size_t size_bytes);

/**
 * Append a fact about the run, such as "kernel" and its version.
 * @since 0.1
 */
PQ_API int
pq_writer_add_fact(struct pq_writer *writer, const char *name, const char *value);

/**
 * Append OA reports as the hardware wrote them, @stride_bytes apart.
 *
 * @param follows_loss other than 0 if reports before these were dropped
 * @return 0, -EINVAL if the writer has no device or the reports overlap, or the error of writing.
 * @since 0.1
 */
PQ_API int
pq_writer_add_reports(struct pq_writer *writer, const void *reports, size_t count,
		      size_t stride_bytes, int follows_loss);

/**
 * Append a reading of CLOCK_MONOTONIC and of the command streamer's timestamp, taken together.
 * Add one before the first report, one after the last, and one each second or so.
 * @since 0.1
 */
PQ_API int
pq_writer_add_correlation(struct pq_writer *writer, uint64_t cpu_ns, uint64_t gpu_ticks);

/**
 * Hand what is buffered to the kernel.
 * @since 0.1
 */
PQ_API int
pq_writer_flush(struct pq_writer *writer);

/**
 * Mark the recording as whole, and flush. Without this it reads as PQ_RESULT_TRUNCATED.
 * @since 0.1
 */
PQ_API int
pq_writer_finish(struct pq_writer *writer);

/**
 * What has not been flushed is dropped.
 * @since 0.1
 */
PQ_API void
pq_writer_destroy(struct pq_writer *writer);

struct pq_reader_options {
	size_t size;
	const char *name; /**< for messages */
	/** Required. Like read(2), but returns a negative errno on failure. */
	ptrdiff_t (*read)(void *user, void *buffer, size_t size_bytes);
	void *user;
};

/**
 * Start reading a recording of ours, of i915-perf-recorder or of xe-perf-recorder.
 *
 * @return 0, -EINVAL if it is empty or no recording, -ENOTSUP if its format is newer, or the
 *         error of reading.
 * @since 0.1
 */
PQ_API int
pq_reader_create(struct pq_context *context, const struct pq_reader_options *options,
		 struct pq_reader **out);

/**
 * The same for an uncompressed file.
 * @since 0.1
 */
PQ_API int
pq_reader_open(struct pq_context *context, const char *path, struct pq_reader **out);

/** @since 0.1 */
PQ_API void
pq_reader_close(struct pq_reader *reader);

/**
 * Lend the next record until the next call. Records of xe-perf files get i915-perf's numbers.
 *
 * @return 0, -ENODATA after the last whole record, or another error.
 * @since 0.1
 */
PQ_API int
pq_reader_next(struct pq_reader *reader, const struct pq_record **out);

/** The counts between two OA reports. */
struct pq_reader_span {
	struct pq_result *result;
	uint64_t start_ns, end_ns; /**< by the GPU's clock, since the first report */
	uint64_t cpu_ns;	   /**< CLOCK_MONOTONIC at the start; 0 if unknown */
	uint32_t context;	   /**< as from pq_stream_read_context() */
};

/**
 * Read on to the next OA report, and lend the span that it ends until the next call. Add the
 * results up with pq_result_add(). Records of other types are skipped, so use either this or
 * pq_reader_next() on one reader. What holds for the whole file is in pq_reader_get_flags().
 *
 * @return 0, -ENODATA after the last, -ENOTSUP for an unknown GPU or set, or another error.
 * @since 0.1
 */
PQ_API int
pq_reader_next_span(struct pq_reader *reader, const struct pq_reader_span **out);

/**
 * The set of the OA reports, which lives as long as the reader. Call it before any report is
 * read, or after a span. It reads on to the first report, and skips the records before that.
 *
 * @return 0, -ENODATA if there are no reports, -ENOTSUP for an unknown GPU or set.
 * @since 0.1
 */
PQ_API int
pq_reader_get_set(struct pq_reader *reader, const struct pq_metric_set **out);

/**
 * The latest value of a fact among the records read so far, or NULL. Lives as long as the reader.
 * @since 0.1
 */
PQ_API const char *
pq_reader_get_fact(const struct pq_reader *reader, const char *name);

/**
 * The enum pq_result_flag of the recording as a whole, complete after the last record.
 * @since 0.1
 */
PQ_API uint32_t
pq_reader_get_flags(const struct pq_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
