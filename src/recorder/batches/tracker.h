/*
 * Tracks the batches of a command and its children: directs the layer that brackets them, puts
 * their timestamps on the CPU's clock, and charges each its counts.
 */
#pragma once

#include "layer/drm/protocol.h"
#include "perfquery/device-private.h"
#include "perfquery/recording/recording.h"

struct tracker;

struct tracked_batch {
	struct pq_batch_record record;
	struct pq_result *result; /* NULL if it has no counts */
	uint32_t context_id;	  /* the hardware's, or OA_NO_CONTEXT */
	bool is_divided;   /* its counts are estimates, but their sum with its neighbours' is not */
	bool is_uncounted; /* it may have done countable work that no result holds */
	bool needs_privilege; /* for that, on its engine */
};

struct tracker_options {
	struct pq_device *device;
	const struct pq_metric_set *set; /* NULL for times alone */
	bool has_stream;		 /* tracker_add_reports() will get a stream of that set */
	void (*take)(void *user, const struct tracked_batch *batch);
	void *user;
};

/* Adds what the layer must know to @settings. Returns 0 or a logged error. */
int
tracker_create(const struct tracker_options *options, struct capture_settings *settings,
	       struct tracker **out);

/* Both return false if memory ran out. The second takes any record of the spool. */
bool
tracker_add_reports(struct tracker *tracker, const struct pq_kernel_reports *reports);

bool
tracker_add_record(struct tracker *tracker, const struct pq_record *record);

/* Hands over the batches that are complete. Call it after each draining of stream and spool. */
void
tracker_poll(struct tracker *tracker);

/* Whether a process that is still alive has batches in flight. */
bool
tracker_is_waiting(const struct tracker *tracker);

/* Hands over all the rest. */
void
tracker_finish(struct tracker *tracker);

void
tracker_destroy(struct tracker *tracker);
