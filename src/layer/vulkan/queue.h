/*
 * Queues, and submissions from their making until their results are in. Around the program's
 * command buffers go small ones of ours: they reset the queries before, and save the results after.
 * So a buffer may run again before we have read them, and we never wait.
 */
#pragma once

#include "layer/vulkan/commands.h"

/* In place of an index into a queue's results. */
#define VULKAN_NO_RESULT UINT32_MAX

#define VULKAN_CALIBRATION_TIMESTAMPS 8

/* One run of a list that has queries. */
struct vulkan_flight {
	struct vulkan_list *list;
	uint32_t timestamps, statistics; /* where their results go */
	uint32_t clash_count;		 /* the list's, when it began */
	bool is_foreign;		 /* another queue has its queries */
};

/* The steps of a submission, in the order in which they run. */
struct vulkan_event {
	const struct vulkan_list *list;
	const struct vulkan_step *step; /* NULL where a primary begins */
	uint32_t result;
	bool is_first_run;
};

/* Between two timestamps: one call's work, or a run. */
struct vulkan_span {
	uint32_t start, end, statistics;
	uint32_t part_count; /* 0 unless it is a run */
	uint64_t number;
	uint64_t key; /* of a draw's capture_work, or 0 */
	bool is_timed, is_counted;
	uint8_t statistics_kind;
};

/* A piece of a copy, between two snapshots of the OA counters. */
struct vulkan_count {
	struct pq_query *query; /* NULL if that failed */
	const struct pq_metric_set *set;
	uint64_t number; /* of the record that awaits it; or PQ_CALL_UNKNOWN */
};

struct vulkan_submission {
	struct vulkan_submission *next;
	VkFence fence;
	ARRAY_OF(VkCommandBuffer) buffers; /* ours */
	size_t used_buffers;
	ARRAY_OF(struct vulkan_flight) flights;
	size_t saved_flights;
	ARRAY_OF(struct vulkan_span) spans;
	ARRAY_OF(struct vulkan_count) counts;
	size_t read_counts;
	uint64_t results_end;
	uint32_t calibration; /* where some timestamps in a row are */
	uint32_t first_timestamp, last_timestamp;
	bool is_recorded, has_detail, has_probes, is_pending;
	enum pq_call_gap gap; /* why its results will not be good */
	struct pq_submission_record record;
};

struct vulkan_queue {
	struct vulkan_queue *next;
	struct vulkan_device *device;
	VkQueue handle;
	uint32_t family, index;
	uint32_t id; /* as a context */

	pthread_mutex_t lock; /* for the rest. Only a thread that submits waits for it */
	struct vulkan_submission *oldest, *newest, *unused;
	ARRAY_OF(struct vulkan_event) events; /* of the submission that is being made */
	struct capture_scopes scopes;
	struct capture_runs *runs;
	VkCommandPool pool;

	/* A ring of 64-bit results. */
	VkBuffer buffer;
	VkDeviceMemory memory;
	uint64_t *results;
	uint32_t result_count;
	uint64_t results_head, results_tail;
	bool is_set_up, is_calibrated;

	struct capture_queue timer;
	uint64_t base_ticks, base_ns; /* one moment */
	struct pq_catalog *portable;
	struct pq_result *statistics;

	/* On Intel's driver. */
	bool is_searched;
	struct layer_queue *hardware; /* or NULL */
	struct history *history;
	struct vulkan_oa *oa;
};

/* queue.c. NULL if memory ran out when the program got it. */
struct vulkan_queue *
vulkan_queue_get(VkQueue handle);

/* Records the results that are in. It waits, for a while, only at the program's end. */
void
vulkan_queues_collect(struct vulkan_device *device, bool wait);
void
vulkan_queues_release(struct vulkan_device *device);

/* The rest need the queue's lock. NULL if there is no memory. */
struct vulkan_submission *
vulkan_submission_begin(struct vulkan_queue *queue);

/* Adds a primary's steps to the queue's events, and flights for it and its secondaries. */
bool
vulkan_submission_add(struct vulkan_queue *queue, struct vulkan_submission *submission,
		      struct vulkan_list *list);

/* Whether one of those is in the submission already, from its flight @first on. */
bool
vulkan_submission_has(const struct vulkan_submission *submission, size_t first,
		      const struct vulkan_list *list);

/*
 * A command buffer that saves the flights before @next, and resets those from there to @end. NULL
 * if it cannot be made.
 */
VkCommandBuffer
vulkan_submission_join(struct vulkan_queue *queue, struct vulkan_submission *submission,
		       size_t next, size_t end, bool is_simultaneous);

void
vulkan_submission_calibrate(struct vulkan_queue *queue, struct vulkan_submission *submission);

/* It is the queue's newest from now on. */
void
vulkan_submission_end(struct vulkan_queue *queue, struct vulkan_submission *submission);

/* execution.c. Records the queue's events as calls, whose times the submission's spans will give.
 */
void
vulkan_record_execution(struct vulkan_queue *queue, struct vulkan_submission *submission,
			const struct capture_call *call);

/* results.c. Of one that has finished, or never will. */
void
vulkan_record_results(struct vulkan_queue *queue, struct vulkan_submission *submission);

/* frames.c. The process has a device that can end frames. */
void
vulkan_frames_expect(void);

void
vulkan_frames_add_load(struct capture_load load);

/* After a submission, which may have been marked as a frame's last. */
void
vulkan_frames_follow(struct vulkan_device *device, struct capture_call *call, bool has_work,
		     bool is_boundary);

/* oa-counters.c. Finds the queue's hardware context, the first time. */
void
vulkan_queue_find_hardware(struct vulkan_queue *queue, struct vulkan_submission *submission);

/* Whether the queue can count now. The next two then go around the submitting of a piece. */
bool
vulkan_oa_prepare(struct vulkan_queue *queue);
void
vulkan_oa_begin(struct vulkan_queue *queue, struct vulkan_submission *submission);
void
vulkan_oa_end(struct vulkan_queue *queue, struct vulkan_submission *submission);

/* False if some are not in yet, unless it @gives_up on those. */
bool
vulkan_oa_record(struct vulkan_submission *submission, bool gives_up);
void
vulkan_oa_release(struct vulkan_queue *queue);
