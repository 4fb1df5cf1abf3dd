/* The batches and processes of a recording. */
#pragma once

#include "analysis/view.h"
#include "perfquery/recording/batch-records.h"

struct timeline_batch {
	struct pq_batch_record record; /* its flags say if others overlapped it */
	uint64_t gpu_ns; /* from start to finish, less the batches that ran in between */
	size_t number;	 /* from 0, in the file's order */
	bool is_shown;	 /* asked for, and not the kernel's copy of one of the layer's */
};

struct timeline_process {
	uint32_t id;
	char name[17];
	bool has_layer;
};

struct timeline {
	ARRAY_OF(struct timeline_batch) batches; /* one for each record, in the file's order */
	ARRAY_OF(struct timeline_batch *)
	by_start; /* those with times, the kernel's copies apart */
	ARRAY_OF(struct timeline_process) processes;
	struct view_range range_ns; /* what --time and --frames leave, on CLOCK_MONOTONIC */
	uint64_t start_ns;	    /* of the recording */
	bool has_process_totals;
	uint32_t flags; /* of the recording */
	struct table_device device;
	size_t device_count;
};

/* Release it whether or not this succeeds. A recording with no batches is no error. */
int
timeline_load(const struct view_request *request, struct timeline *timeline);

void
timeline_release(struct timeline *timeline);

/* The batch in a record, or NULL if the record is none. */
const struct pq_batch_record *
timeline_get_batch(const struct pq_record *record);

/* NULL if the recording does not name it. */
const char *
timeline_get_process_name(const struct timeline *timeline, uint32_t id);

/* The name, or null with the reason. */
struct cell
timeline_describe_process(const struct timeline *timeline, uint32_t id);

/* Whether a batch of this process is the kernel's view of one that the layer has recorded too. */
bool
timeline_is_copy(const struct timeline *timeline, uint32_t id, uint32_t source);

/* Such as "render" or "video1". */
#define TIMELINE_ENGINE_NAME_BYTES 24
void
timeline_name_engine(const struct pq_batch_record *batch, char name[TIMELINE_ENGINE_NAME_BYTES]);

const char *
timeline_describe_gap(enum pq_batch_gap gap);
