/*
 * Follows the batches of a command and its children, for `stat` and `record`: directs the layer
 * that brackets them, puts their timestamps on the CPU's clock, and charges each its counts.
 */
#pragma once

#include "layer/batches/protocol.h"
#include "perfquery/device-private.h"
#include "perfquery/recording/recording.h"

/* How long to wait for the batches of children that outlive the command. */
#define FOLLOW_LAST_WAIT_MS 1000

struct follow;

struct followed_batch {
	struct pq_batch_record record;
	struct pq_result *result; /* NULL if it has no counts */
	uint32_t context_id;	  /* the hardware's, or OA_NO_CONTEXT */
	bool is_divided;   /* its counts are estimates, but their sum with its neighbours' is not */
	bool is_uncounted; /* it may have done countable work that no result holds */
};

struct follow_options {
	struct pq_device *device;
	const struct pq_metric_set *set; /* NULL for times alone */
	bool has_stream;		 /* follow_add_reports() will get a stream of that set */
	const char *folder;		 /* the spool's */
	void (*take)(void *user, const struct followed_batch *batch);
	void *user;
};

/* Sets the environment for the command. Returns a status, said. */
int
follow_create(const struct follow_options *options, struct follow **out);

void
follow_add_reports(struct follow *follow, const struct pq_kernel_reports *reports);

/* Takes any record of the spool. */
void
follow_add_record(struct follow *follow, const struct pq_record *record);

/* Hands over the batches that are complete. Call it after each draining of stream and spool. */
void
follow_poll(struct follow *follow);

/* Tells the layer to add no more brackets. Those in flight need the stream a little longer. */
void
follow_stop(struct follow *follow);

/* Whether a process that is still alive has batches in flight. */
bool
follow_is_waiting(const struct follow *follow);

/* Hands over all the rest, and says what could not be measured. */
void
follow_finish(struct follow *follow);

/* Whether any batch was seen. If not, this says why, and how to fix that. */
bool
follow_explain_if_empty(const struct follow *follow, const char *program);

void
follow_destroy(struct follow *follow);
