/*
 * The command sink: how the library gets its snapshots into the command stream of one hardware
 * context on the render engine. A driver implements one on its own batches; a program with no
 * driver can use <perfquery/batch.h>.
 */
#ifndef PERFQUERY_SINK_H
#define PERFQUERY_SINK_H

#include <perfquery/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Memory that the GPU writes and the CPU sees at once, with no flush or sync call. */
struct pq_buffer {
	void *handle; /**< the sink's own */
	void *map;
};

struct pq_commands {
	const uint32_t *dwords;
	size_t dword_count;
	/** The buffer that the commands write. */
	const struct pq_buffer *buffer;
	/**
	 * The dword at each of these indexes holds an offset into the buffer. Replace it with the
	 * GPU address, whose high half goes into the next dword from Gen8 on.
	 */
	const uint16_t *address_indexes;
	size_t address_count;
};

enum pq_sink_flag {
	/** The commands travel in other batches than the work. Results say so. */
	PQ_SINK_SEPARATE_BATCH = 1 << 0,
};

/** Functions return 0 or a negative errno. They run only inside the owner's calls. */
struct pq_sink {
	size_t size;
	void *user;
	uint32_t flags;

	/** The buffer's GPU address must be a multiple of 64. */
	int (*alloc)(void *user, size_t size_bytes, struct pq_buffer *buffer);
	void (*free)(void *user, struct pq_buffer *buffer);

	/** The i915 context id or xe exec queue id, on the device's descriptor. */
	int (*get_context)(void *user, uint32_t *id);

	/**
	 * Emit a stall, with whatever the driver knows that it needs, which lets all earlier work
	 * finish. If NULL, the library starts its commands with a PIPE_CONTROL.
	 */
	int (*stall)(void *user);

	/** Append the commands, in one batch. Set @batch to a number that differs for each. */
	int (*emit)(void *user, const struct pq_commands *commands, uint64_t *batch);

	/** Submit what has been emitted, without waiting. */
	int (*flush)(void *user);

	/**
	 * Sleep until the GPU has finished every command emitted for @buffer. Return -ETIME if the
	 * time runs out or some are not submitted yet. A timeout of 0 only asks.
	 */
	int (*wait)(void *user, const struct pq_buffer *buffer, uint64_t timeout_ns);

	/**
	 * Optional, and used only on Haswell kernels from before OA streams. From now on call
	 * @notify, unless it is NULL, before the first command of each batch and, with @is_end
	 * set, after its last. It may emit up to 128 dwords, which must go into that batch.
	 */
	int (*watch_batches)(void *user, int (*notify)(void *data, int is_end), void *data);
};

#ifdef __cplusplus
}
#endif

#endif
