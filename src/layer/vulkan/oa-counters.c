/*
 * OA counters on Intel's driver. The library's snapshots go into batches of their own, on the
 * queue's hardware context, before and after each piece of a detailed frame's copies.
 */
#include <perfquery/query.h>

#include "capture/detail.h"
#include "layer/drm/history.h"
#include "layer/drm/hook.h"
#include "layer/drm/queue-sink.h"
#include "layer/layer.h"
#include "layer/vulkan/queue.h"
#include "perfquery/result-private.h"
#include "util/name-list.h"

struct vulkan_oa {
	struct queue_sink sink;
	struct pq_sampler *sampler; /* NULL if it could not be made */
	const struct pq_metric_set *set;
	uint32_t turn;		   /* for which that was chosen, plus one */
	uint64_t submission_count; /* this thread's, when a query began */
	bool has_complained;
};

struct probe {
	struct vulkan_queue *queue;
	struct vulkan_submission *submission;
};

static void
submit_nothing(void *data)
{
	const struct probe *probe = data;
	VkCommandBuffer buffer =
		vulkan_submission_join(probe->queue, probe->submission, 0, 0, false);
	const VkSubmitInfo batch = { VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
				     .pCommandBuffers = &buffer };

	if (buffer)
		VULKAN_NEXT(probe->queue->device, vkQueueSubmit)
	(probe->queue->handle, 1, &batch, VK_NULL_HANDLE);
}

void
vulkan_queue_find_hardware(struct vulkan_queue *queue, struct vulkan_submission *submission)
{
	const struct vulkan_device *device = queue->device;

	if (queue->is_searched || !device->is_intel ||
	    (!capture_options.wants_batches && device->counter_source != VULKAN_FROM_OA))
		return;
	queue->is_searched = submission->has_probes = true;
	queue->hardware = layer_queue_find(submit_nothing, &(struct probe){ queue, submission });
	if (!queue->hardware || !capture_options.wants_batches)
		return;

	const struct layer_queue hardware = layer_queue_read(queue->hardware);
	const struct pq_device *gpu = layer_device_get(hardware.fd);
	queue->history = gpu ? history_open(gpu, &hardware.target) : NULL;
}

static void
attach(struct vulkan_queue *queue)
{
	struct vulkan_oa *oa = queue->oa;
	const struct pq_sink sink = queue_sink_get_functions(&oa->sink);
	const struct pq_sampler_options options = { sizeof(options), &sink,
						    PQ_SAMPLER_DRAIN_THREAD };

	if (!queue->hardware) {
		layer_log("a Vulkan queue has no counters: its hardware context was not found, or "
			  "takes no batches of ours");
		return;
	}

	const struct layer_queue hardware = layer_queue_read(queue->hardware);
	struct pq_device *gpu = layer_device_get(hardware.fd);
	if (!gpu || pq_batch_attach(gpu, &hardware.target, &oa->sink.batch))
		return;
	pq_sampler_create(gpu, &options, &oa->sampler);
}

/* Detailed frames take turns with the sets. */
static void
choose_set(struct vulkan_oa *oa)
{
	const char *rest = capture_options.set_names;
	char name[NAME_LIST_NAME_BYTES] = "";

	oa->turn = capture_detail_get_turn() + 1;
	for (uint32_t i = 0; i <= (oa->turn - 1) % MAX(capture_options.set_count, 1); i++)
		name_list_next(&rest, name);
	if (pq_catalog_find_set(pq_sampler_get_catalog(oa->sampler), name, &oa->set))
		oa->set = NULL;
}

/* A stream serves one context, and snapshots are the render engine's. */
bool
vulkan_oa_prepare(struct vulkan_queue *queue)
{
	struct vulkan_device *device = queue->device;

	if (!queue->oa && device->counter_source == VULKAN_FROM_OA &&
	    device->families.items[queue->family].queueFlags & VK_QUEUE_GRAPHICS_BIT &&
	    !__atomic_exchange_n(&device->has_sampler, true, __ATOMIC_RELAXED) &&
	    (queue->oa = capture_check_memory(calloc(1, sizeof(*queue->oa)))))
		attach(queue);
	if (!queue->oa || !queue->oa->sampler)
		return false;
	if (queue->oa->turn != capture_detail_get_turn() + 1)
		choose_set(queue->oa);
	return queue->oa->set;
}

static void
give_up(struct vulkan_oa *oa, struct vulkan_count *count, const char *why)
{
	pq_query_destroy(count->query);
	count->query = NULL;
	if (!oa->has_complained)
		layer_log("some passes have no counters, since %s", why);
	oa->has_complained = true;
}

void
vulkan_oa_begin(struct vulkan_queue *queue, struct vulkan_submission *submission)
{
	struct vulkan_oa *oa = queue->oa;
	struct vulkan_count count = { NULL, oa->set, PQ_CALL_UNKNOWN };
	uint64_t start_ns = monotonic_ns();

	if (pq_query_create(oa->sampler, oa->set, &count.query) || pq_query_begin(count.query))
		give_up(oa, &count, "their queries could not begin");
	submission->counts.items[submission->counts.count++] = count;
	oa->submission_count = layer_thread_submissions;
	capture_thread_claim(start_ns);
}

/* The driver holds work back, for a thread of its own, if it waits for what is not yet submitted.
 */
void
vulkan_oa_end(struct vulkan_queue *queue, struct vulkan_submission *submission)
{
	struct vulkan_oa *oa = queue->oa;
	struct vulkan_count *count = &submission->counts.items[submission->counts.count - 1];
	uint64_t start_ns = monotonic_ns();

	if (count->query && layer_thread_submissions == oa->submission_count)
		give_up(oa, count, "the driver submitted them later");
	if (count->query && pq_query_end(count->query))
		give_up(oa, count, "their queries could not end");
	capture_thread_claim(start_ns);
}

bool
vulkan_oa_record(struct vulkan_submission *submission, bool gives_up)
{
	for (; submission->read_counts < submission->counts.count; submission->read_counts++) {
		const struct vulkan_count *count =
			&submission->counts.items[submission->read_counts];
		struct pq_result *result = NULL;
		int status = count->query ? pq_result_create(count->set, &result) : -ENODATA;

		status = status ? status : pq_query_poll(count->query, result);
		if (status != -EAGAIN || gives_up)
			capture_span_record_counters(count->number, status ? NULL : result);
		pq_result_destroy(result);
		if (status == -EAGAIN && !gives_up)
			return false;
		pq_query_destroy(count->query);
	}
	return true;
}

void
vulkan_oa_release(struct vulkan_queue *queue)
{
	if (queue->oa) {
		pq_sampler_destroy(queue->oa->sampler);
		pq_batch_destroy(queue->oa->sink.batch);
	}
	free(queue->oa);
	history_close(queue->history);
	layer_queue_put(queue->hardware);
}
