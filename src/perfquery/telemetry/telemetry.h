/*
 * A frame passes through a ring, and each count below is written by one thread only:
 *   marks.c    the render thread fills it, and waits for its GL queries without blocking
 *   scopes.c   any thread puts scopes and values in its queue
 *   worker.c   our thread adds what is sampled, and delivers it
 *   gather.c   there, the queues' events become the frame's scopes
 *   record.c   and the recording's records
 *   dispatches.c  whether timestamps must wait for the engine's compute work
 *   counters-*.c  where named counters come from
 */
#pragma once

#include <math.h>
#include <perfquery/recording.h>
#include <perfquery/telemetry.h>

#include "perfquery/catalog.h"
#include "perfquery/gl/pool.h"
#include "perfquery/recording/scope-path.h"
#include "perfquery/telemetry/queue.h"
#include "util/array.h"

#define PQ_FRAME_RING 128
#define PQ_FRAME_HISTORY 1024
#define PQ_STAMP_CAPACITY 8192

/* A source has a query for each slot of the ring, and after those a ring of them for scopes. */
#define PQ_MAX_COUNTED_SCOPES 32
#define PQ_SCOPE_QUERIES 512
#define PQ_QUERY_COUNT (PQ_FRAME_RING + PQ_SCOPE_QUERIES)

#define PQ_UNKNOWN_MEASURE ((struct pq_measure){ NAN, PQ_SOURCE_NONE, 0 })

/* What the GPU tells of a scope of the render thread. */
struct pq_gpu_scope {
	uint64_t begin, end; /* 0 if unknown */
	bool is_counted;
	uint8_t query; /* among its frame's, from 1; 0 if it has none */
};

struct pq_frame_slot {
	uint64_t number, start_ns, cpu_ns;
	uint64_t gpu_begin, gpu_end;
	uint64_t stamps_needed; /* how many the pool must have given back */
	unsigned int probe;	/* a GL query of compute invocations; 0 until first used */
	bool is_probed;
	struct pq_queue *queue; /* of the thread that ended it, or NULL */
	uint32_t thread;
	uint32_t gpu_scope_count;
	struct pq_gpu_scope *gpu_scopes;
	uint32_t first_query, query_count, read_count; /* of its scopes */
	uint32_t open_queries;			       /* a bit for each */
	struct pq_measure *counters;		       /* the frame's, then each query's */
};

/* Functions may be NULL. */
struct pq_counter_source {
	const struct pq_metric_set *set; /* it has every named counter */
	bool takes_statistics;		 /* GL's queries of them */
	/* On the render thread. read() returns false while the values are not there. */
	void (*begin)(struct pq_counter_source *source, size_t query);
	void (*end)(struct pq_counter_source *source, size_t query);
	bool (*read)(struct pq_counter_source *source, size_t query, bool wait,
		     struct pq_measure *values);
	/* On the worker: takes a sample at each round, and later spreads them over the frames. */
	void (*sample)(struct pq_counter_source *source);
	void (*attribute)(struct pq_counter_source *source, const struct pq_frame *frame,
			  struct pq_measure *values);
	void (*destroy)(struct pq_counter_source *source);
};

struct pq_named_counter {
	char *name; /* as the engine gave it */
	const struct pq_counter *info;
};

struct pq_gathered_scope {
	struct pq_scope scope;
	uint64_t order; /* in which those of its queue began */
	char name[PQ_SCOPE_NAME_BYTES];
};

/* A frame as the engine gets it. */
struct pq_gathered_frame {
	struct pq_frame frame;
	ARRAY_OF(struct pq_gathered_scope) scopes;
	ARRAY_OF(const struct pq_scope *) scope_list;
	struct pq_measure *counters; /* as in a slot, and then a row of unknown ones */
};

/* Where the worker is in a queue. */
struct pq_queue_reader {
	uint32_t thread;
	uint64_t begun_count;
	struct pq_scope_path path;
	struct pq_gathered_scope open[PQ_SCOPE_MAX_DEPTH];
	uint32_t gpu_scopes[PQ_SCOPE_MAX_DEPTH];
	uint32_t begin_frames[PQ_SCOPE_MAX_DEPTH];
};

struct pq_frame_state {
	_Alignas(8) uint32_t number;
	uint32_t is_left_out;
};

struct pq_telemetry {
	/* Every thread reads these, and none writes them more than once in a frame. */
	struct pq_telemetry_options options;
	struct pq_context *context;
	size_t counter_count;
	struct pq_counter_source *source; /* or NULL */
	struct pq_gl_pool *pool;	  /* or NULL */
	bool has_gpu_scopes;
	bool has_recorder; /* perfquery-cli takes this process's scopes */
	bool has_queue_key, lacks_queues;
	pthread_key_t queue_key;
	struct pq_queue *queues, *render_queue;
	uint32_t pid;
	struct pq_writer *writer; /* or NULL; only the worker uses it */
	struct pq_frame_state frame_state;
	uint32_t truncated_frames[2 * PQ_FRAME_RING]; /* each is a frame's number plus one */

	/* The render thread's. */
	struct pq_gl gl;
	uint64_t *stamp_targets[PQ_STAMP_CAPACITY][2];
	struct pq_frame_slot *current; /* NULL while the ring is full, and this frame is left out */
	bool orders_stamps;
	uint64_t frame_start_ns;
	uint32_t render_thread;
	uint32_t queries_taken, queries_read; /* of scopes */
	uint64_t ended, resolved;	      /* frames in the ring */
	uint64_t frame_count;
	uint64_t frame_times_ns[PQ_FRAME_HISTORY];

	/* The worker's. */
	pthread_t worker;
	bool has_worker, must_stop;
	uint64_t finished, delivered;
	int recording_fd;
	struct pq_queue_reader *readers;
	struct pq_named_counter *counters; /* if there is a source */
	struct pq_gathered_frame unposted;

	/* The poller's. */
	uint64_t released;
	bool has_lent;

	struct pq_frame_slot ring[PQ_FRAME_RING];
	struct pq_gathered_frame outbox[PQ_FRAME_RING];
};

static inline struct pq_frame_state
pq_telemetry_get_frame(const struct pq_telemetry *telemetry)
{
	struct pq_frame_state state;

	__atomic_load(&telemetry->frame_state, &state, __ATOMIC_RELAXED);
	return state;
}

/* Returns 0 or a logged error. Destroy them either way. */
int
pq_queues_create(struct pq_telemetry *telemetry);
void
pq_queues_destroy(struct pq_telemetry *telemetry);

/* On the worker: takes the page faults that would else double a scope's cost in a new queue. */
void
pq_queues_populate(struct pq_telemetry *telemetry);

/* For the next one. It gives @telemetry itself if no queue is free. */
void *
pq_queues_take(struct pq_telemetry *telemetry);

/* The calling thread's, or NULL for as long as it lives. */
static inline struct pq_queue *
pq_queues_get(struct pq_telemetry *telemetry)
{
	void *queue = pthread_getspecific(telemetry->queue_key);

	if (!queue)
		queue = pq_queues_take(telemetry);
	return queue == telemetry ? NULL : queue;
}

/* Starts the first frame. */
void
pq_telemetry_start_marks(struct pq_telemetry *telemetry);

/* Waits for the GL queries of all frames that have ended. */
void
pq_telemetry_finish_marks(struct pq_telemetry *telemetry);

/* On the render thread. The first gives an event's gpu_scope, for the second. */
uint32_t
pq_telemetry_begin_gpu_scope(struct pq_telemetry *telemetry, bool is_counted);
void
pq_telemetry_end_gpu_scope(struct pq_telemetry *telemetry, uint32_t gpu_scope);

/* Around a frame, on the render thread. */
void
pq_telemetry_begin_probe(struct pq_telemetry *telemetry, struct pq_frame_slot *slot);
void
pq_telemetry_end_probe(struct pq_telemetry *telemetry, const struct pq_frame_slot *slot);

/* Makes the frame's GPU times unknown if they have missed a dispatch. False if not yet known. */
bool
pq_telemetry_read_probe(struct pq_telemetry *telemetry, struct pq_frame_slot *slot, bool wait);

void
pq_telemetry_delete_probes(struct pq_telemetry *telemetry);

void *
pq_telemetry_work(void *telemetry);

struct pq_measure
pq_telemetry_get_gpu_time(const struct pq_telemetry *telemetry, uint64_t begin, uint64_t end,
			  uint64_t cpu_ns);

/* Takes the events up to @slot's frame out of the queues. @to has all else of it already. */
void
pq_telemetry_gather(struct pq_telemetry *telemetry, const struct pq_frame_slot *slot,
		    struct pq_gathered_frame *to);

/* These need a writer. One that has failed logs it once, and ignores the rest. */
void
pq_telemetry_record_thread(const struct pq_telemetry *telemetry, const struct pq_event *event);
void
pq_telemetry_record_value(const struct pq_telemetry *telemetry, const struct pq_frame *frame,
			  const struct pq_event *event);
void
pq_telemetry_record_scope(const struct pq_telemetry *telemetry, const struct pq_frame *frame,
			  const struct pq_scope *scope, const struct pq_scope_path *path);
void
pq_telemetry_record_frame(const struct pq_telemetry *telemetry, const struct pq_frame *frame,
			  uint32_t thread);

/* These give NULL if the counters cannot be had that way. Only the last one logs why. */
struct pq_counter_source *
pq_counter_source_create_portable(struct pq_telemetry *telemetry);
struct pq_counter_source *
pq_counter_source_create_oa(struct pq_telemetry *telemetry);

/* For the last of those. On success it takes over @device, whose catalog has @set. */
struct pq_counter_source *
pq_counter_source_create_extension(struct pq_telemetry *telemetry, struct pq_device *device,
				   const struct pq_metric_set *set);

/* The named counters of @result, whose set has them all. */
void
pq_measures_from_result(const size_t *indexes, size_t count, struct pq_result *result,
			enum pq_measure_source source, uint32_t flags, struct pq_measure *values);

/* Where each named counter is in @set. False if one is not there. */
bool
pq_telemetry_locate_counters(const struct pq_telemetry *telemetry, const struct pq_metric_set *set,
			     size_t *indexes);
