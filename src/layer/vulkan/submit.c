/* A submission gets our command buffers, and copies in the place of the program's. */
#include "capture/detail.h"
#include "layer/vulkan/queue.h"

/* A command buffer that will be submitted. */
struct entry {
	VkCommandBufferSubmitInfo info;
	uint32_t batch;
	bool is_piece; /* of a copy */
	bool is_ours;  /* and then not made until all flights are known */
	bool is_simultaneous;
	size_t next_flight; /* the first that ours resets */
};

/* Either function's batches are handled as untyped ones of a size. */
struct submit {
	unsigned int function;
	bool is_second; /* vkQueueSubmit2 */
	struct vulkan_queue *queue;
	struct vulkan_submission *submission;
	uint32_t batch_count;
	const char *batches;
	ARRAY_OF(struct entry) entries;
	size_t first_flight; /* that our last buffer resets */
	bool can_split;
	struct vulkan_scratch scratch;
};

union batch {
	VkBaseOutStructure head;
	VkSubmitInfo first;
	VkSubmitInfo2 second;
};

static size_t
get_batch_bytes(const struct submit *submit)
{
	return submit->is_second ? sizeof(VkSubmitInfo2) : sizeof(VkSubmitInfo);
}

static union batch
read_batch(const struct submit *submit, uint32_t index)
{
	union batch batch;

	memcpy(&batch, submit->batches + index * get_batch_bytes(submit), get_batch_bytes(submit));
	return batch;
}

static VkResult
pass_on(const struct submit *submit, uint32_t count, const void *batches, VkFence fence)
{
	PFN_vkVoidFunction next = submit->queue->device->next[submit->function];

	return submit->is_second
		       ? ((PFN_vkQueueSubmit2)next)(submit->queue->handle, count, batches, fence)
		       : ((PFN_vkQueueSubmit)next)(submit->queue->handle, count, batches, fence);
}

static bool
add_ours(struct submit *submit, uint32_t batch)
{
	submit->first_flight = submit->submission->flights.count;
	return array_push(&submit->entries,
			  (struct entry){ { VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO },
					  batch,
					  .is_ours = true,
					  .next_flight = submit->first_flight });
}

/* In the frames that only let a detailed one finish, no other work is measured closely. */
static bool
wants_copy(const struct vulkan_list *copy)
{
	enum capture_mode mode = capture_get_mode();

	return copy && !copy->is_spoilt &&
	       (mode == CAPTURE_FULL_FRAME ||
		(mode == CAPTURE_DETAILED_FRAME &&
		 (copy->is_unsent || !capture_detail_is_prolonged())));
}

static bool
add_buffer(struct submit *submit, struct entry entry)
{
	const struct vulkan_commands *commands = vulkan_commands_get(entry.info.commandBuffer);
	struct vulkan_submission *submission = submit->submission;

	entry.is_piece = wants_copy(commands->copy);
	entry.is_simultaneous = commands->list && commands->list->is_simultaneous;
	submit->can_split &= !commands->is_closed;
	submission->has_detail |= entry.is_piece;
	submission->record.buffer_count++;
	if (commands->copy)
		vulkan_list_send(commands->copy);

	struct vulkan_list *list = entry.is_piece ? commands->copy : commands->list;
	if (list && vulkan_submission_has(submission, submit->first_flight, list) &&
	    !add_ours(submit, entry.batch))
		return false;
	if (list && !vulkan_submission_add(submit->queue, submission, list))
		return false;
	for (uint32_t i = 0; i <= (entry.is_piece ? commands->piece : 0); i++) {
		if (entry.is_piece)
			entry.info.commandBuffer = commands->pieces.items[i];
		if (!array_push(&submit->entries, entry))
			return false;
	}
	return true;
}

/* A protected batch takes only protected buffers, and those have no queries. */
static bool
add_batch(struct submit *submit, uint32_t index, size_t *opening, size_t *closing)
{
	const union batch batch = read_batch(submit, index);
	uint32_t count = submit->is_second ? batch.second.commandBufferInfoCount
					   : batch.first.commandBufferCount;
	size_t first = submit->entries.count, flight_count = submit->submission->flights.count;

	for (uint32_t i = 0; i < count; i++) {
		struct entry entry = { { VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO }, index };

		if (submit->is_second)
			entry.info = batch.second.pCommandBufferInfos[i];
		else
			entry.info.commandBuffer = batch.first.pCommandBuffers[i];
		if (!add_buffer(submit, entry))
			return false;
	}
	if (submit->submission->flights.count > flight_count) {
		*opening = flight_count ? *opening : first;
		*closing = submit->entries.count;
	}
	return true;
}

static bool
insert_ours(struct submit *submit, size_t at, uint32_t batch, size_t next_flight)
{
	if (!add_ours(submit, batch))
		return false;

	struct entry *entries = submit->entries.items, ours = entries[submit->entries.count - 1];
	memmove(entries + at + 1, entries + at, (submit->entries.count - 1 - at) * sizeof(ours));
	ours.next_flight = next_flight;
	entries[at] = ours;
	return true;
}

/* ANV 22.3 silently drops a buffer that follows one for simultaneous use, unless it is one too. */
static bool
make_ours(struct submit *submit)
{
	struct entry *entries = submit->entries.items, *end = entries + submit->entries.count;

	for (struct entry *entry = entries; entry < end; entry++) {
		const struct entry *later = entry + 1;

		if (!entry->is_ours)
			continue;
		while (later < end && !later->is_ours)
			later++;
		entry->info.commandBuffer = vulkan_submission_join(
			submit->queue, submit->submission, entry->next_flight,
			later < end ? later->next_flight : submit->submission->flights.count,
			entry > entries && entry[-1].is_simultaneous);
		if (!entry->info.commandBuffer)
			return false;
	}
	return true;
}

/* Ours go at the ends of a batch, since nothing may come between a suspended pass and its rest. */
static bool
plan(struct submit *submit)
{
	struct vulkan_submission *submission = submit->submission;
	size_t opening = 0, closing = 0;

	for (uint32_t i = 0; i < submit->batch_count; i++) {
		if (!add_batch(submit, i, &opening, &closing))
			return false;
	}
	if (!closing || submission->flights.items->list->is_host_read)
		return true;

	bool is_timed = submission->is_recorded && submission->flights.items->list->gap == 0;
	if (is_timed)
		vulkan_submission_calibrate(submit->queue, submission);
	return (!submission->is_recorded ||
		insert_ours(submit, closing, submit->entries.items[closing - 1].batch,
			    submission->flights.count)) &&
	       insert_ours(submit, opening, submit->entries.items[opening].batch, 0) &&
	       make_ours(submit);
}

/* The device is a single GPU, so this says nothing, but its counts would no longer fit. */
static bool
drop_device_masks(struct submit *submit, union batch *batch)
{
	return submit->queue->device->is_several ||
	       vulkan_chain_drop(&submit->scratch, batch,
				 VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO);
}

static bool
fill_batch(struct submit *submit, union batch *batch, const struct entry *entries, uint32_t count)
{
	void *buffers =
		vulkan_scratch_copy(&submit->scratch, NULL, 0, count * sizeof(entries->info));

	if (!buffers)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		if (submit->is_second)
			((VkCommandBufferSubmitInfo *)buffers)[i] = entries[i].info;
		else
			((VkCommandBuffer *)buffers)[i] = entries[i].info.commandBuffer;
	}
	if (submit->is_second) {
		batch->second.commandBufferInfoCount = count;
		batch->second.pCommandBufferInfos = buffers;
	} else {
		batch->first.commandBufferCount = count;
		batch->first.pCommandBuffers = buffers;
	}
	return drop_device_masks(submit, batch);
}

/* A part of one of the program's batches. */
struct part {
	union batch batch;
	bool is_piece;
};

/* Only its first part waits, and only its last signals. */
static void
trim(const struct submit *submit, union batch *batch, bool is_first, bool is_last)
{
	if (!is_first)
		*(submit->is_second ? &batch->second.waitSemaphoreInfoCount
				    : &batch->first.waitSemaphoreCount) = 0;
	if (!is_last)
		*(submit->is_second ? &batch->second.signalSemaphoreInfoCount
				    : &batch->first.signalSemaphoreCount) = 0;
}

struct parts {
	ARRAY_OF(struct part) list;
};

static bool
add_part(struct submit *submit, struct parts *parts, uint32_t index, const struct entry *first,
	 const struct entry *end)
{
	struct part part = { read_batch(submit, index), first < end && first->is_piece };

	return fill_batch(submit, &part.batch, first, (uint32_t)(end - first)) &&
	       array_push(&parts->list, part);
}

/* To be counted, a piece is a part by itself, after one that has the batch's waits. */
static bool
divide(struct submit *submit, struct parts *parts, bool splits)
{
	const struct entry *entry = submit->entries.items, *end = entry + submit->entries.count;

	for (uint32_t index = 0; index < submit->batch_count; index++) {
		size_t first_part = parts->list.count;
		const struct entry *first = entry;

		for (; entry < end && entry->batch == index; entry++) {
			if (!splits || !entry->is_piece)
				continue;
			if (((first < entry || parts->list.count == first_part) &&
			     !add_part(submit, parts, index, first, entry)) ||
			    !add_part(submit, parts, index, entry, entry + 1))
				return false;
			first = entry + 1;
		}
		if ((first < entry || parts->list.count == first_part) &&
		    !add_part(submit, parts, index, first, entry))
			return false;
		for (size_t i = first_part; i < parts->list.count; i++)
			trim(submit, &parts->list.items[i].batch, i == first_part,
			     i + 1 == parts->list.count);
	}
	return true;
}

static const void *
pack(struct submit *submit, const struct parts *parts)
{
	size_t size_bytes = get_batch_bytes(submit);
	char *batches =
		vulkan_scratch_copy(&submit->scratch, NULL, 0, parts->list.count * size_bytes);

	for (size_t i = 0; batches && i < parts->list.count; i++)
		memcpy(batches + i * size_bytes, &parts->list.items[i].batch, size_bytes);
	return batches;
}

static VkResult
submit_apart(struct submit *submit, const struct parts *parts, VkFence fence)
{
	VkResult result = VK_SUCCESS;

	for (size_t i = 0; result == VK_SUCCESS && i < parts->list.count; i++) {
		const struct part *part = &parts->list.items[i];

		if (part->is_piece)
			vulkan_oa_begin(submit->queue, submit->submission);
		result = pass_on(submit, 1, &part->batch,
				 i + 1 == parts->list.count ? fence : VK_NULL_HANDLE);
		if (part->is_piece)
			vulkan_oa_end(submit->queue, submit->submission);
	}
	return result;
}

static VkResult
submit_measured(struct submit *submit, struct capture_call *call, VkFence fence)
{
	struct vulkan_queue *queue = submit->queue;
	struct vulkan_submission *submission = submit->submission;
	struct parts parts = { 0 };

	vulkan_queue_find_hardware(queue, submission);

	bool is_planned = plan(submit);
	bool splits = is_planned && submission->has_detail && submit->can_split &&
		      vulkan_oa_prepare(queue) &&
		      array_reserve(&submission->counts, submit->entries.count);
	const void *batches =
		is_planned && divide(submit, &parts, splits) ? pack(submit, &parts) : NULL;
	bool needs_fence =
		submission->has_probes || (batches && (submission->flights.count || splits));
	VkFence last = needs_fence && !fence ? submission->fence : fence;

	submission->gap = batches ? PQ_GAP_NONE : PQ_GAP_POOL_FULL;
	vulkan_call_start(call);
	submission->record.submitted_ns = call->start_ns;

	VkResult result = batches && splits ? submit_apart(submit, &parts, last)
					    : pass_on(submit, submit->batch_count,
						      batches ? batches : submit->batches, last);
	vulkan_call_stop(call);
	submission->is_pending =
		needs_fence && result == VK_SUCCESS &&
		(!fence || pass_on(submit, 0, NULL, submission->fence) == VK_SUCCESS);
	if (needs_fence && !submission->is_pending)
		submission->gap = PQ_GAP_NOT_READ;
	if (result == VK_SUCCESS)
		vulkan_record_execution(queue, submission, call);
	free(parts.list.items);
	return result;
}

static void
drop_boundaries(struct submit *submit)
{
	size_t each_bytes = get_batch_bytes(submit), size_bytes = submit->batch_count * each_bytes;
	char *copy = vulkan_scratch_copy(&submit->scratch, submit->batches, size_bytes, size_bytes);

	for (size_t at = 0; copy && at < size_bytes; at += each_bytes)
		vulkan_chain_drop(&submit->scratch, copy + at, VULKAN_TYPE_BOUNDARY);
	submit->batches = copy ? copy : submit->batches;
}

static void
scan(struct submit *submit, bool *has_work, bool *is_boundary)
{
	bool has_boundary = false;

	for (uint32_t i = 0; i < submit->batch_count; i++) {
		const union batch batch = read_batch(submit, i);
		const struct vulkan_boundary *boundary =
			vulkan_chain_find(batch.head.pNext, VULKAN_TYPE_BOUNDARY);

		*has_work |= submit->is_second ? batch.second.commandBufferInfoCount
					       : batch.first.commandBufferCount;
		*is_boundary |= boundary && boundary->flags & VULKAN_BOUNDARY_FRAME_END;
		has_boundary |= boundary != NULL;
	}
	if (has_boundary && !submit->queue->device->has_boundaries)
		drop_boundaries(submit);
}

static VkResult
submit_batches(struct submit *submit, VkFence fence)
{
	struct vulkan_queue *queue = submit->queue;
	bool has_work = false, is_boundary = false;
	struct capture_call call = { 0 };
	int saved_errno = errno;
	VkResult result;

	vulkan_call_admit(&call, submit->function);
	scan(submit, &has_work, &is_boundary);
	pthread_mutex_lock(&queue->lock);
	if (has_work && (submit->submission = vulkan_submission_begin(queue))) {
		submit->submission->is_recorded &= call.thread != NULL;
		submit->can_split = true;
		result = submit_measured(submit, &call, fence);
		vulkan_submission_end(queue, submit->submission);
	} else {
		vulkan_call_start(&call);
		result = pass_on(submit, submit->batch_count, submit->batches, fence);
		vulkan_call_stop(&call);
	}
	pthread_mutex_unlock(&queue->lock);
	free(submit->entries.items);
	vulkan_scratch_release(&submit->scratch);
	vulkan_device_follow(queue->handle, submit->function, result);
	vulkan_queues_collect(queue->device, false);
	if (result == VK_SUCCESS)
		vulkan_frames_follow(queue->device, &call, has_work, is_boundary);
	vulkan_call_finish(&call);
	errno = saved_errno;
	return result;
}

VkResult
vulkan_hook_vkQueueSubmit(unsigned int function, VkQueue handle, uint32_t count,
			  const VkSubmitInfo *batches, VkFence fence)
{
	struct submit submit = { function, false, vulkan_queue_get(handle),
				 NULL,	   count, (const char *)batches };

	return submit.queue ? submit_batches(&submit, fence)
			    : vulkan_call_vkQueueSubmit(function, handle, count, batches, fence);
}

VkResult
vulkan_hook_vkQueueSubmit2(unsigned int function, VkQueue handle, uint32_t count,
			   const VkSubmitInfo2 *batches, VkFence fence)
{
	struct submit submit = { function, true,  vulkan_queue_get(handle),
				 NULL,	   count, (const char *)batches };

	return submit.queue ? submit_batches(&submit, fence)
			    : vulkan_call_vkQueueSubmit2(function, handle, count, batches, fence);
}
