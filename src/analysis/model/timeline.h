/* The batches and processes of a recording. */
#pragma once

#include "analysis/model/call-log.h"
#include "analysis/view.h"
#include "perfquery/recording/batch-records.h"
#include "util/array.h"
#include "util/id-map.h"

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
	const struct view_request *request;
	const struct pq_reader *reader;
	ARRAY_OF(struct timeline_batch) batches; /* one for each record, in the file's order */
	ARRAY_OF(struct timeline_batch *)
	by_start; /* those with times, the kernel's copies apart */
	ARRAY_OF(struct timeline_process) processes;
	struct id_map by_submission; /* made on first use */
	struct view_range frames_ns; /* what --frames leaves, on CLOCK_MONOTONIC */
	bool has_process_totals;
};

/* These four are for the loop. The two in the middle give false if memory ran out. */
void
timeline_init(struct timeline *timeline, const struct view_request *request,
	      const struct pq_reader *reader);
bool
timeline_add_record(struct timeline *timeline, const struct pq_record *record);
bool
timeline_finish(struct timeline *timeline);
void
timeline_release(struct timeline *timeline);

/* Whether --time and --frames include a time. With --frames, ask once the timeline is whole. */
bool
timeline_includes(const struct timeline *timeline, uint64_t cpu_ns);

/* -EINVAL, logged to @context, if there are batches but none of the frames to choose them by. */
int
timeline_check_frames(const struct timeline *timeline, struct pq_context *context);

/*
 * Lends the counters in a record of a batch or of a process's totals; NULL if it is neither, or
 * has none. *time_ns is when the batch, or the last of them, was submitted.
 */
int
timeline_get_counters(struct pq_reader *reader, const struct pq_record *record, uint64_t *time_ns,
		      struct pq_result **out);

/* The process's totals in a record, or NULL if the record is none. */
const struct pq_process_totals_record *
timeline_get_period(const struct pq_record *record);

/* The batch in a record, or NULL if the record is none. */
const struct pq_batch_record *
timeline_get_batch(const struct pq_record *record);

/*
 * Once the timeline is whole: the number of the call's batch, or null with the reason. Absent for a
 * call with no work for the GPU, and in a recording with no batches.
 */
struct cell
timeline_find_batch(struct timeline *timeline, const struct gl_call *call);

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
