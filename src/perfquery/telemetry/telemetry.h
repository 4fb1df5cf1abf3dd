/*
 * A frame passes through a ring, and each count below is written by one thread only:
 *   marks.c    the render thread fills it, and waits for its GL queries without blocking
 *   worker.c   our thread adds what is sampled, records it, and delivers it
 *   counters-*.c  where named counters come from
 */
#pragma once

#include <math.h>
#include <perfquery/recording.h>
#include <perfquery/telemetry.h>

#include "perfquery/catalog.h"
#include "perfquery/gl/pool.h"

#define PQ_FRAME_RING 128
#define PQ_FRAME_HISTORY 1024
#define PQ_STAMP_CAPACITY 8192
#define PQ_SCOPE_MAX_DEPTH 32
#define PQ_SCOPE_NAME_BYTES 64

#define PQ_UNKNOWN_MEASURE ((struct pq_measure){ NAN, PQ_SOURCE_NONE, 0 })

#define pq_load(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define pq_store(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

struct pq_scope_slot {
	struct pq_scope scope;
	uint64_t gpu_begin, gpu_end; /* 0 if unknown */
	char name[PQ_SCOPE_NAME_BYTES];
};

struct pq_frame_slot {
	struct pq_frame frame;
	uint64_t gpu_begin, gpu_end;
	uint64_t stamps_needed; /* how many the pool must have given back */
	struct pq_scope_slot *scopes;
	const struct pq_scope **scope_list;
	struct pq_measure *counters;
};

/* A source of counters. Slots are numbered as in the ring. Functions may be NULL. */
struct pq_counter_source {
	/* On the render thread. read() returns false while the values are not there. */
	void (*begin)(struct pq_counter_source *source, size_t slot);
	void (*end)(struct pq_counter_source *source, size_t slot);
	bool (*read)(struct pq_counter_source *source, size_t slot, bool wait,
		     struct pq_measure *values);
	/* On the worker: takes a sample at each round, and later spreads them over the frames. */
	void (*sample)(struct pq_counter_source *source);
	void (*attribute)(struct pq_counter_source *source, const struct pq_frame *frame,
			  struct pq_measure *values);
	void (*destroy)(struct pq_counter_source *source);
};

struct pq_telemetry {
	struct pq_telemetry_options options;
	struct pq_context *context;
	size_t counter_count;
	struct pq_counter_source *source; /* or NULL */

	/* The render thread's. */
	struct pq_gl gl;
	struct pq_gl_pool *pool; /* or NULL */
	uint64_t *stamp_targets[PQ_STAMP_CAPACITY][2];
	struct pq_frame_slot *current; /* NULL while the ring is full, and this frame is left out */
	uint64_t frame_start_ns;
	struct pq_scope_slot *open_scopes[PQ_SCOPE_MAX_DEPTH];
	size_t depth;
	uint64_t ended, resolved; /* frames in the ring */
	uint64_t frame_count;
	uint64_t frame_times_ns[PQ_FRAME_HISTORY];

	/* The worker's. */
	pthread_t worker;
	bool has_worker, must_stop;
	uint64_t finished, delivered;
	int recording_fd;
	struct pq_writer *writer;
	uint32_t pid, render_tid;

	/* The poller's. */
	uint64_t released;
	bool has_lent;

	struct pq_frame_slot ring[PQ_FRAME_RING], outbox[PQ_FRAME_RING];
};

/* Starts the first frame. */
void
pq_telemetry_start_marks(struct pq_telemetry *telemetry);

/* Waits for the GL queries of all frames that have ended. */
void
pq_telemetry_finish_marks(struct pq_telemetry *telemetry);

void *
pq_telemetry_work(void *telemetry);

/* These give NULL if the counters cannot be had that way. Only the last one logs why. */
struct pq_counter_source *
pq_counter_source_create_portable(struct pq_telemetry *telemetry);
struct pq_counter_source *
pq_counter_source_create_extension(struct pq_telemetry *telemetry, const struct pq_metric_set *set);
struct pq_counter_source *
pq_counter_source_create_oa(struct pq_telemetry *telemetry);

/* The named counters of @result, whose set has them all. */
void
pq_measures_from_result(const size_t *indexes, size_t count, struct pq_result *result,
			enum pq_measure_source source, uint32_t flags, struct pq_measure *values);

/* Where each named counter is in @set. False if one is not there. */
bool
pq_telemetry_locate_counters(const struct pq_telemetry *telemetry, const struct pq_metric_set *set,
			     size_t *indexes);
