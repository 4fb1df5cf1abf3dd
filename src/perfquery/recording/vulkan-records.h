/*
 * What a Vulkan program has beyond the records of call-records.h. There, a GPU time may come before
 * its call, from another thread.
 */
#pragma once

#include <stdint.h>

enum pq_vulkan_record_type {
	PQ_RECORD_SUBMISSION = 0x2b000,
};

/* The device's name. Only a recording of a Vulkan program has it. */
#define PQ_FACT_VULKAN_DEVICE "vulkan.device"

/* One call of vkQueueSubmit, written once its work has run. Its GPU time is also in calls and runs.
 */
struct pq_submission_record {
	uint32_t process;
	uint32_t frame;
	uint32_t queue_family, queue_index;
	uint32_t buffer_count, draw_count, dispatch_count;
	uint32_t gap; /* enum pq_call_gap */
	uint64_t submitted_ns;
	uint64_t gpu_start_ns, gpu_ns; /* from its first timestamp to its last; or all ones */
};
