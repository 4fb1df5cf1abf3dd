/* What a queue keeps for its submissions: fences, command buffers and room for their results. */
#include "layer/vulkan/queue.h"

#include "perfquery/result-private.h"

#define LIGHT_RESULTS (1u << 19)
#define FULL_RESULTS (1u << 21)

static struct vulkan_queue *
find_queue(const struct vulkan_device *device, VkQueue handle)
{
	struct vulkan_queue *queue = __atomic_load_n(&device->queues, __ATOMIC_ACQUIRE);

	while (queue && queue->handle != handle)
		queue = queue->next;
	return queue;
}

struct vulkan_queue *
vulkan_queue_get(VkQueue handle)
{
	return find_queue(vulkan_device_get(handle), handle);
}

static void
add_queue(struct vulkan_device *device, VkQueue handle, uint32_t family, uint32_t index)
{
	pthread_mutex_lock(&device->lock);

	struct vulkan_queue *queue =
		handle && family < device->families.count && !find_queue(device, handle)
			? capture_check_memory(calloc(1, sizeof(*queue)))
			: NULL;
	if (queue) {
		*queue = (struct vulkan_queue){ device->queues, device, handle,
						family,		index,	vulkan_take_context_id() };
		pthread_mutex_init(&queue->lock, NULL);
		__atomic_store_n(&device->queues, queue, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&device->lock);
}

void
vulkan_hook_vkGetDeviceQueue(unsigned int function, VkDevice device, uint32_t family,
			     uint32_t index, VkQueue *out)
{
	vulkan_call_vkGetDeviceQueue(function, device, family, index, out);
	add_queue(vulkan_device_get(device), *out, family, index);
}

void
vulkan_hook_vkGetDeviceQueue2(unsigned int function, VkDevice device,
			      const VkDeviceQueueInfo2 *info, VkQueue *out)
{
	vulkan_call_vkGetDeviceQueue2(function, device, info, out);
	add_queue(vulkan_device_get(device), *out, info->queueFamilyIndex, info->queueIndex);
}

void
vulkan_hook_vkQueueBeginDebugUtilsLabelEXT(unsigned int function, VkQueue handle,
					   const VkDebugUtilsLabelEXT *label)
{
	struct vulkan_queue *queue = vulkan_queue_get(handle);
	const char *name = vulkan_get_label_name(label->pLabelName);

	vulkan_call_vkQueueBeginDebugUtilsLabelEXT(function, handle, label);
	if (queue)
		capture_scopes_push(&queue->scopes, name, strlen(name), monotonic_ns());
}

void
vulkan_hook_vkQueueEndDebugUtilsLabelEXT(unsigned int function, VkQueue handle)
{
	struct vulkan_queue *queue = vulkan_queue_get(handle);

	if (queue)
		capture_scopes_pop(&queue->scopes, capture_get_process_id(),
				   capture_get_thread_id(), monotonic_ns());
	vulkan_call_vkQueueEndDebugUtilsLabelEXT(function, handle);
}

/* One that the CPU reads quickly, if there is one. */
static uint32_t
choose_memory(const struct vulkan_device *device, uint32_t allowed)
{
	const VkMemoryPropertyFlags needed =
		VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
	VkPhysicalDeviceMemoryProperties memory;
	uint32_t found = UINT32_MAX;

	VULKAN_NEXT(device->instance, vkGetPhysicalDeviceMemoryProperties)
	(device->physical, &memory);
	for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
		VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;

		if (!(allowed >> i & 1) || (flags & needed) != needed)
			continue;
		if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
			return i;
		found = MIN(found, i);
	}
	return found;
}

static void
make_ring(struct vulkan_queue *queue)
{
	const struct vulkan_device *device = queue->device;
	uint32_t count = capture_options.is_light ? LIGHT_RESULTS : FULL_RESULTS;
	const VkBufferCreateInfo info = { VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
					  .size = count * sizeof(uint64_t),
					  .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT };
	VkMemoryRequirements needs;
	VkDeviceMemory memory;
	VkBuffer buffer;
	void *map;

	queue->is_set_up = true;
	if (VULKAN_NEXT(device, vkCreateBuffer)(device->handle, &info, NULL, &buffer))
		return;
	queue->buffer = buffer;
	VULKAN_NEXT(device, vkGetBufferMemoryRequirements)(device->handle, buffer, &needs);

	const VkMemoryAllocateInfo wanted = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL,
					      needs.size,
					      choose_memory(device, needs.memoryTypeBits) };
	if (wanted.memoryTypeIndex == UINT32_MAX ||
	    VULKAN_NEXT(device, vkAllocateMemory)(device->handle, &wanted, NULL, &memory))
		return;
	queue->memory = memory;
	if (VULKAN_NEXT(device, vkBindBufferMemory)(device->handle, buffer, memory, 0) ||
	    VULKAN_NEXT(device, vkMapMemory)(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &map))
		return;
	queue->results = map;
	queue->result_count = count;
}

/* Zeroed, so that what the GPU fails to write is not taken for a time. */
static uint32_t
take_results(struct vulkan_queue *queue, size_t count)
{
	if (!queue->is_set_up)
		make_ring(queue);
	if (!count || count > queue->result_count)
		return VULKAN_NO_RESULT;

	uint64_t start = queue->results_head;
	if (start % queue->result_count + count > queue->result_count)
		start = ALIGN_UP(start, queue->result_count);
	if (start + count - queue->results_tail > queue->result_count)
		return VULKAN_NO_RESULT;
	queue->results_head = start + count;
	memset(queue->results + start % queue->result_count, 0, count * sizeof(*queue->results));
	return (uint32_t)(start % queue->result_count);
}

static size_t
count_places(const struct vulkan_blocks *all)
{
	size_t count = all->blocks.count;

	return count ? (count - 1) * VULKAN_BLOCK_QUERIES + all->blocks.items[count - 1].used : 0;
}

struct vulkan_submission *
vulkan_submission_begin(struct vulkan_queue *queue)
{
	const struct vulkan_device *device = queue->device;
	const VkFenceCreateInfo info = { VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	struct vulkan_submission *submission = queue->unused;

	if (submission) {
		queue->unused = submission->next;
	} else if (!(submission = calloc(1, sizeof(*submission))) ||
		   VULKAN_NEXT(device, vkCreateFence)(device->handle, &info, NULL,
						      &submission->fence)) {
		free(submission);
		return capture_check_memory(NULL);
	}
	*submission = (struct vulkan_submission){
		.fence = submission->fence,
		.buffers = submission->buffers,
		.flights = { submission->flights.items, 0, submission->flights.capacity },
		.spans = { submission->spans.items, 0, submission->spans.capacity },
		.counts = { submission->counts.items, 0, submission->counts.capacity },
		.calibration = VULKAN_NO_RESULT,
		.first_timestamp = VULKAN_NO_RESULT,
		.last_timestamp = VULKAN_NO_RESULT,
		.is_recorded = capture_get_mode() >= CAPTURE_LIGHT_FRAME,
	};
	queue->events.count = 0;
	return submission;
}

static bool
is_elsewhere(struct vulkan_queue *queue, const struct vulkan_list *list)
{
	pthread_mutex_lock(&queue->device->lock);

	bool answer = list->foreign_count || (list->flight_count && list->queue != queue);
	pthread_mutex_unlock(&queue->device->lock);
	return answer;
}

/* Two queues that run one buffer at once write the same queries. Only the first may reset them. */
static bool
add_flight(struct vulkan_queue *queue, struct vulkan_submission *submission,
	   struct vulkan_list *list, struct vulkan_flight *flight)
{
	if (!array_reserve(&submission->flights, 1))
		return false;
	if (is_elsewhere(queue, list))
		vulkan_queues_collect(queue->device, false);
	pthread_mutex_lock(&queue->device->lock);
	flight->clash_count = list->clash_count;
	flight->is_foreign = list->flight_count && list->queue != queue;
	list->clash_count += flight->is_foreign || list->foreign_count;
	list->queue = flight->is_foreign ? list->queue : queue;
	++*(flight->is_foreign ? &list->foreign_count : &list->flight_count);
	pthread_mutex_unlock(&queue->device->lock);

	if (submission->is_recorded) {
		flight->timestamps = take_results(queue, count_places(&list->timestamps));
		flight->statistics =
			take_results(queue, count_places(&list->statistics) *
						    vulkan_query_get_length(list->statistics_kind));
	}
	vulkan_list_hold(list);
	submission->flights.items[submission->flights.count++] = *flight;
	return true;
}

static bool
add_events(struct vulkan_queue *queue, struct vulkan_submission *submission,
	   struct vulkan_list *list)
{
	struct vulkan_flight flight = { list, VULKAN_NO_RESULT, VULKAN_NO_RESULT };
	bool is_first_run = !__atomic_fetch_add(&list->run_count, 1, __ATOMIC_RELAXED);

	if ((list->timestamps.blocks.count || list->statistics.blocks.count) &&
	    !add_flight(queue, submission, list, &flight))
		return false;
	array_for_each(step, &list->steps) {
		struct vulkan_event event = { list, step, VULKAN_NO_RESULT, is_first_run };

		if (step->type == VULKAN_STEP_TIMESTAMP && flight.timestamps != VULKAN_NO_RESULT)
			event.result = flight.timestamps + step->query;
		if (step->type == VULKAN_STEP_WORK && step->query &&
		    flight.statistics != VULKAN_NO_RESULT)
			event.result =
				flight.statistics +
				(step->query - 1) * vulkan_query_get_length(list->statistics_kind);
		if (step->type == VULKAN_STEP_SECONDARY
			    ? !add_events(queue, submission, step->secondary)
			    : !array_push(&queue->events, event))
			return false;
	}
	return true;
}

bool
vulkan_submission_add(struct vulkan_queue *queue, struct vulkan_submission *submission,
		      struct vulkan_list *list)
{
	return array_push(&queue->events, (struct vulkan_event){ list }) &&
	       add_events(queue, submission, list);
}

bool
vulkan_submission_has(const struct vulkan_submission *submission, size_t first,
		      const struct vulkan_list *list)
{
	for (size_t i = first; list->is_simultaneous && i < submission->flights.count; i++) {
		if (submission->flights.items[i].list == list)
			return true;
	}
	array_for_each(secondary, &list->secondaries) {
		if (vulkan_submission_has(submission, first, *secondary))
			return true;
	}
	return false;
}

static VkCommandBuffer
begin_buffer(struct vulkan_queue *queue, struct vulkan_submission *submission, bool is_simultaneous)
{
	const struct vulkan_device *device = queue->device;
	const VkCommandPoolCreateInfo pool = { VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
					       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					       queue->family };
	const VkCommandBufferBeginInfo begin = {
		VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
		is_simultaneous ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
				: VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
	};

	if (!queue->pool &&
	    VULKAN_NEXT(device, vkCreateCommandPool)(device->handle, &pool, NULL, &queue->pool))
		return queue->pool = VK_NULL_HANDLE, NULL;
	if (submission->used_buffers == submission->buffers.count) {
		const VkCommandBufferAllocateInfo info = {
			VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, queue->pool,
			VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1
		};
		VkCommandBuffer added;

		if (!array_reserve(&submission->buffers, 1) ||
		    VULKAN_NEXT(device, vkAllocateCommandBuffers)(device->handle, &info, &added))
			return NULL;
		device->set_loader_data(device->handle, added);
		submission->buffers.items[submission->buffers.count++] = added;
	}

	VkCommandBuffer buffer = submission->buffers.items[submission->used_buffers++];
	return VULKAN_NEXT(device, vkBeginCommandBuffer)(buffer, &begin) ? NULL : buffer;
}

static void
save_block(const struct vulkan_queue *queue, VkCommandBuffer buffer,
	   const struct vulkan_block *block, VkDeviceSize offset, VkDeviceSize stride)
{
	for (uint32_t first = 0, end = 1; end <= block->used; end++) {
		if (end < block->used && !(block->skipped >> end & 1))
			continue;
		if (first < end)
			VULKAN_NEXT(queue->device, vkCmdCopyQueryPoolResults)
		(buffer, block->pool, block->first + first, end - first, queue->buffer,
		 offset + first * stride, stride,
		 VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
		first = end + 1;
	}
}

static void
save(const struct vulkan_queue *queue, VkCommandBuffer buffer, const struct vulkan_blocks *all,
     uint32_t result, uint32_t length)
{
	VkDeviceSize stride = length * sizeof(uint64_t);

	for (size_t i = 0; result != VULKAN_NO_RESULT && i < all->blocks.count; i++)
		save_block(queue, buffer, &all->blocks.items[i],
			   result * sizeof(uint64_t) + i * VULKAN_BLOCK_QUERIES * stride, stride);
}

static void
save_flights(const struct vulkan_queue *queue, struct vulkan_submission *submission,
	     VkCommandBuffer buffer, size_t end)
{
	const VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
					  VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT };

	if (submission->saved_flights == end || !submission->is_recorded)
		return;
	for (; submission->saved_flights < end; submission->saved_flights++) {
		const struct vulkan_flight *flight =
			&submission->flights.items[submission->saved_flights];

		if (flight->is_foreign)
			continue;
		save(queue, buffer, &flight->list->timestamps, flight->timestamps, 1);
		save(queue, buffer, &flight->list->statistics, flight->statistics,
		     vulkan_query_get_length(flight->list->statistics_kind));
	}
	VULKAN_NEXT(queue->device, vkCmdPipelineBarrier)
	(buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
	 NULL, 0, NULL);
}

static void
reset(const struct vulkan_device *device, VkCommandBuffer buffer, const struct vulkan_blocks *all)
{
	array_for_each(block, &all->blocks)
		VULKAN_NEXT(device, vkCmdResetQueryPool)
	(buffer, block->pool, block->first, block->used);
}

/* The first submission also takes some timestamps in a row, which show what one costs. */
void
vulkan_submission_calibrate(struct vulkan_queue *queue, struct vulkan_submission *submission)
{
	struct vulkan_list *list = queue->is_calibrated ? NULL : vulkan_list_create(queue->device);
	struct vulkan_flight flight = { list, VULKAN_NO_RESULT, VULKAN_NO_RESULT };

	if (list && array_reserve(&list->timestamps.blocks, 1) &&
	    vulkan_block_take(queue->device, VULKAN_TIMESTAMPS, list->timestamps.blocks.items)) {
		list->timestamps.blocks.count = 1;
		list->timestamps.blocks.items->used = VULKAN_CALIBRATION_TIMESTAMPS;
		list->is_calibration = true;
		queue->is_calibrated = add_flight(queue, submission, list, &flight);
		submission->calibration = flight.timestamps;
	}
	vulkan_list_release(list);
}

static void
take_in_a_row(const struct vulkan_device *device, VkCommandBuffer buffer,
	      const struct vulkan_block *block)
{
	for (uint32_t i = 0; i < block->used; i++)
		VULKAN_NEXT(device, vkCmdWriteTimestamp)
	(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, block->pool, block->first + i);
}

VkCommandBuffer
vulkan_submission_join(struct vulkan_queue *queue, struct vulkan_submission *submission,
		       size_t next, size_t end, bool is_simultaneous)
{
	const struct vulkan_device *device = queue->device;
	VkCommandBuffer buffer = begin_buffer(queue, submission, is_simultaneous);

	if (!buffer)
		return NULL;
	save_flights(queue, submission, buffer, next);
	for (; next < end; next++) {
		const struct vulkan_flight *flight = &submission->flights.items[next];

		if (flight->is_foreign)
			continue;
		reset(device, buffer, &flight->list->timestamps);
		reset(device, buffer, &flight->list->statistics);
		if (flight->list->is_calibration)
			take_in_a_row(device, buffer, flight->list->timestamps.blocks.items);
	}
	return VULKAN_NEXT(device, vkEndCommandBuffer)(buffer) ? NULL : buffer;
}

void
vulkan_submission_end(struct vulkan_queue *queue, struct vulkan_submission *submission)
{
	submission->results_end = queue->results_head;
	*(queue->oldest ? &queue->newest->next : &queue->oldest) = submission;
	queue->newest = submission;
	if (submission->has_detail)
		__atomic_add_fetch(&queue->device->detail_count, 1, __ATOMIC_RELAXED);
}

static void
land(struct vulkan_device *device, struct vulkan_submission *submission)
{
	pthread_mutex_lock(&device->lock);
	array_for_each(flight, &submission->flights) {
		struct vulkan_list *list = flight->list;

		if (list->clash_count != flight->clash_count && !submission->gap)
			submission->gap = PQ_GAP_TWO_QUEUES;
		--*(flight->is_foreign ? &list->foreign_count : &list->flight_count);
	}
	pthread_mutex_unlock(&device->lock);
	array_for_each(flight, &submission->flights)
		vulkan_list_release(flight->list);
}

/* For a queue that cannot save them itself. False if some are not there. */
static bool
read_on_host(const struct vulkan_queue *queue, const struct vulkan_flight *flight)
{
	const struct vulkan_device *device = queue->device;
	uint32_t at = flight->timestamps;

	if (!flight->list->is_host_read || at == VULKAN_NO_RESULT)
		return true;
	array_for_each(block, &flight->list->timestamps.blocks) {
		if (VULKAN_NEXT(device, vkGetQueryPoolResults)(
			    device->handle, block->pool, block->first, block->used,
			    block->used * sizeof(uint64_t), queue->results + at, sizeof(uint64_t),
			    VK_QUERY_RESULT_64_BIT))
			return false;
		at += VULKAN_BLOCK_QUERIES;
	}
	return true;
}

/* False if it is still under way, unless this @gives_up. */
static bool
collect_oldest(struct vulkan_queue *queue, bool gives_up)
{
	struct vulkan_device *device = queue->device;
	struct vulkan_submission *submission = queue->oldest;
	VkResult status =
		submission->is_pending
			? VULKAN_NEXT(device, vkGetFenceStatus)(device->handle, submission->fence)
			: VK_SUCCESS;

	if (status == VK_ERROR_DEVICE_LOST)
		vulkan_device_note_loss(device, "a fence");
	if (__atomic_load_n(&device->is_lost, __ATOMIC_RELAXED))
		submission->gap = PQ_GAP_DEVICE_LOST;
	else if (status != VK_SUCCESS && !gives_up)
		return false;
	else if (status != VK_SUCCESS)
		submission->gap = PQ_GAP_NOT_READ;
	if (!vulkan_oa_record(submission, gives_up || submission->gap))
		return false;

	array_for_each(flight, &submission->flights) {
		if (!submission->gap && !read_on_host(queue, flight))
			submission->gap = PQ_GAP_NOT_READ;
	}
	land(device, submission);
	vulkan_record_results(queue, submission);
	if (submission->is_pending && status == VK_SUCCESS)
		VULKAN_NEXT(device, vkResetFences)(device->handle, 1, &submission->fence);
	if (submission->has_detail)
		__atomic_sub_fetch(&device->detail_count, 1, __ATOMIC_RELAXED);
	queue->results_tail = submission->results_end;
	queue->oldest = submission->next;
	submission->next = queue->unused;
	queue->unused = submission;
	return true;
}

static void
collect(struct vulkan_queue *queue, bool wait)
{
	for (unsigned int naps = 0; queue->oldest;) {
		if (collect_oldest(queue, false))
			naps = 0;
		else if (!wait || !capture_nap(&naps))
			return;
	}
}

void
vulkan_queues_collect(struct vulkan_device *device, bool wait)
{
	int saved_errno = errno;

	for (struct vulkan_queue *queue = __atomic_load_n(&device->queues, __ATOMIC_ACQUIRE); queue;
	     queue = queue->next) {
		if (pthread_mutex_trylock(&queue->lock))
			continue;
		collect(queue, wait);
		pthread_mutex_unlock(&queue->lock);
	}
	errno = saved_errno;
}

static void
destroy_queue(struct vulkan_queue *queue)
{
	const struct vulkan_device *device = queue->device;

	collect(queue, true);
	while (queue->oldest)
		collect_oldest(queue, true);
	for (struct vulkan_submission *submission; (submission = queue->unused); free(submission)) {
		queue->unused = submission->next;
		VULKAN_NEXT(device, vkDestroyFence)(device->handle, submission->fence, NULL);
		free(submission->buffers.items);
		free(submission->flights.items);
		free(submission->spans.items);
		free(submission->counts.items);
	}
	vulkan_oa_release(queue);
	VULKAN_NEXT(device, vkDestroyCommandPool)(device->handle, queue->pool, NULL);
	VULKAN_NEXT(device, vkDestroyBuffer)(device->handle, queue->buffer, NULL);
	VULKAN_NEXT(device, vkFreeMemory)(device->handle, queue->memory, NULL);
	if (queue->runs)
		capture_runs_release(queue->runs);
	pq_result_destroy(queue->statistics);
	pq_catalog_close(queue->portable);
	free(queue->runs);
	free(queue->events.items);
	free(queue);
}

void
vulkan_queues_release(struct vulkan_device *device)
{
	for (struct vulkan_queue *queue; (queue = device->queues); destroy_queue(queue))
		__atomic_store_n(&device->queues, queue->next, __ATOMIC_RELAXED);
}
