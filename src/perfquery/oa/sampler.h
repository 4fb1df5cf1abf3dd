/*
 * The OA query source, shared by its files:
 *   sampler.c  queries and their snapshots
 *   unit.c     who has the GPU's one stream
 *   collect.c  landed snapshots and reports into results
 *   control.c  OACONTROL, on kernels where batches load it
 *   dispatch.c compute work in another queue
 *   drainer.c  the optional thread
 *
 * The unit's lock guards the unit, and the queues and queries of all samplers on that GPU.
 */
#pragma once

#include "perfquery/device-private.h"
#include "perfquery/oa/dispatch.h"
#include "perfquery/oa/fold.h"
#include "perfquery/oa/snapshot.h"
#include "perfquery/oa/walker.h"
#include "perfquery/source.h"

/* How the OA counters of a dispatch are had. Its time and statistics need none of that. */
enum pq_dispatch_method {
	PQ_DISPATCH_REGISTERS,	/* not at all */
	PQ_DISPATCH_REPORTS,	/* from the stream's context switches */
	PQ_DISPATCH_MOVES_UNIT, /* the stream is opened on the compute queue meanwhile */
};

enum pq_dispatch_step {
	PQ_STEP_NONE,
	PQ_STEP_LEAVE_RENDER,
	PQ_STEP_ENTER_COMPUTE,
	PQ_STEP_LEAVE_COMPUTE,
	PQ_STEP_ENTER_RENDER,
};

static inline bool
pq_dispatch_step_is_on_compute(enum pq_dispatch_step step)
{
	return step == PQ_STEP_ENTER_COMPUTE || step == PQ_STEP_LEAVE_COMPUTE;
}

/* Running totals, as far as snapshots have been collected. */
struct pq_dispatch_totals {
	uint64_t invocations;
	uint32_t uncounted; /* by the OA unit */
	uint32_t lost;
	uint64_t invocations_at_entry;
	uint32_t context_ticks; /* at the last entry and, once it has left, since then */
};

struct pq_oa_query {
	struct pq_query base;
	unsigned int pending;  /* snapshots in the queue */
	uint32_t hangs;	       /* the sampler's count when the query began */
	uint32_t failed_steps; /* likewise */
	bool has_failed_step;
	int error;

	/* Of the first snapshot. */
	struct pq_fold_events events;
	uint32_t uncounted_dispatches, lost_dispatches;
	uint64_t batch;

	/* The result, once an ended query has none pending. Until then `raw` has the first
	 * readings. */
	uint32_t flags;
	bool lacks_dispatch;
	struct oa_raw raw;
};

struct pq_oa_slot {
	struct pq_buffer buffer;
	uint32_t offset_bytes;
	bool is_cleared;
};

/* A snapshot that has been emitted and not yet collected. */
struct pq_oa_snapshot {
	struct pq_oa_query *query; /* NULL if abandoned */
	struct pq_oa_slot slot;
	uint32_t id;
	bool is_end;
	bool uses_unit;
	enum pq_control control;
	uint8_t step;	/* enum pq_dispatch_step */
	uint8_t method; /* and of such a step, enum pq_dispatch_method */
	bool has_own_engine;
	bool is_dropped; /* the GPU will never write it */
	uint64_t batch;
	uint64_t not_before_ns; /* the last time it was known not to have run */
	uint64_t seen_ns;	/* since when it has waited for a report, or 0 */
};

struct pq_oa_sampler {
	struct pq_sampler base;
	struct pq_device *device;
	struct pq_oa_unit *unit;
	struct pq_sink sink;
	uint32_t next_id;

	ARRAY_OF(struct pq_buffer) buffers;
	ARRAY_OF(struct pq_oa_slot) free_slots;
	ARRAY_OF(struct pq_oa_snapshot) queue; /* in order of execution, from queue_head on */
	size_t queue_head;

	uint64_t command_ticks,
		command_ticks_ns; /* the last snapshot's TIMESTAMP, and about when */

	uint32_t context; /* of the last query begun */
	uint32_t hangs,
		context_hangs; /* seen so far, and the kernel's last count for the context */
	bool has_context, hangs_are_fresh;

	struct pq_dispatch_totals dispatches;

	/* Only the sampler's own thread uses these. */
	unsigned int open_queries;
	struct pq_compute_queue compute;
	enum pq_dispatch_method method;
	uint32_t render_context;
	uint32_t failed_steps;

	bool is_watching, is_loading_control, has_loaded_control;
	unsigned int emit_depth; /* only the sampler's own thread uses it */

	bool wants_thread, has_thread, thread_must_stop;
	pthread_t thread;
	int wake_fd;
};

struct pq_oa_unit {
	char pci_address[16];
	unsigned int sampler_count; /* guarded by the context's lock */
	pthread_mutex_t lock;

	struct pq_oa_sampler *owner; /* NULL while no stream is open */
	int fd;
	char uuid[37];
	const struct pq_metric_set *set; /* of the owner's catalog */
	uint32_t context;		 /* PQ_OA_NO_STREAM if it could not be moved */
	unsigned int open_queries, pending_snapshots;
	pthread_t last_thread;	   /* that began a query */
	bool was_refused;	   /* another thread has waited for this owner in vain */
	unsigned int poller_count; /* atomic: threads that nap on the descriptor */
	bool is_broken;		   /* the stream gave an error, and will give no more reports */
	uint64_t last_used_ns, last_read_ns;

	struct pq_walker walker;
	struct pq_fold fold;
	uint64_t anchor_ticks, anchor_ns; /* roughly one moment, on both clocks */
	uint64_t snapshot_command_ticks;  /* of the last snapshot folded */
	uint8_t *read_buffer;
	ARRAY_OF(struct pq_timed_sample) reports; /* read, and not yet folded from report_head on */
	size_t report_head;
};

#define PQ_OA_READ_BYTES 32768
#define PQ_OA_NO_STREAM UINT32_MAX

/* The GPU's unit, shared by the samplers of a pq_context. */
int
pq_oa_unit_get(struct pq_device *device, struct pq_oa_unit **out);
void
pq_oa_unit_put(struct pq_context *context, struct pq_oa_unit *unit);

/* The rest need the lock. Those that sleep give it up meanwhile. */

/* Sends a snapshot through the sink. The caller has filled in what it is for. */
int
pq_oa_emit(struct pq_oa_sampler *sampler, struct pq_oa_snapshot snapshot);

/* Makes the next two snapshots write one buffer. */
int
pq_oa_pair_slots(struct pq_oa_sampler *sampler);

/* Takes in a snapshot of a dispatch, which has been folded or is dropped. */
void
pq_oa_take_step(struct pq_oa_sampler *sampler, const struct pq_oa_snapshot *snapshot);

/* Where batches load OACONTROL: has the sink tell of their ends, and switches the unit on. */
int
pq_oa_control_watch(struct pq_oa_sampler *sampler);
void
pq_oa_control_unwatch(struct pq_oa_sampler *sampler);
int
pq_oa_control_load(struct pq_oa_sampler *sampler);

/* Asks the kernel whether the context has been reset, and counts that in sampler->hangs. */
void
pq_oa_check_hangs(struct pq_oa_sampler *sampler);

/* Makes the stream serve this sampler and set. May sleep. */
int
pq_oa_unit_acquire(struct pq_oa_sampler *sampler, const struct pq_metric_set *set,
		   uint32_t context);

/* Opens the owner's stream anew for another context, and keeps its totals. None may be pending. */
void
pq_oa_unit_move(struct pq_oa_sampler *sampler, uint32_t context);

void
pq_oa_unit_close(struct pq_oa_unit *unit);

/* Sleeps until the stream is readable, or for a millisecond or two. */
void
pq_oa_unit_nap(struct pq_oa_unit *unit);

/* Finishes what can be finished, and closes the stream if it has fallen idle. Never sleeps. */
void
pq_oa_collect(struct pq_oa_sampler *sampler);

/* Flushes, then sleeps until @query has no snapshot pending; with NULL, until none is. */
void
pq_oa_settle(struct pq_oa_sampler *sampler, const struct pq_oa_query *query);

/* Gives the oldest snapshot up if the GPU is done with its buffer and has not written it. */
void
pq_oa_await_oldest(struct pq_oa_sampler *sampler, uint64_t timeout_ns);

/* Starts the thread, or wakes it. Without one the sampler still works. */
void
pq_oa_drainer_wake(struct pq_oa_sampler *sampler);

/* Without the lock. */
void
pq_oa_drainer_stop(struct pq_oa_sampler *sampler);

static inline const struct pq_snapshot_slot *
pq_oa_snapshot_memory(const struct pq_oa_snapshot *snapshot)
{
	return (const void *)((const char *)snapshot->slot.buffer.map +
			      snapshot->slot.offset_bytes);
}

static inline struct pq_oa_snapshot *
pq_oa_oldest(const struct pq_oa_sampler *sampler)
{
	return sampler->queue_head < sampler->queue.count
		       ? &sampler->queue.items[sampler->queue_head]
		       : NULL;
}
