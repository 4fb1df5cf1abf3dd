/*
 * usage: queues FRAMES once|reused|shared
 * Each frame has a submission for the first queue of each family, under the queue's label
 * "family N": a dispatch, or where none can run an upload. With "shared" it has instead one buffer
 * on two queues of the first family, and the GPU is held until both have it.
 */
#include "vulkan/stage.h"

struct family {
	VkQueue queue;
	VkCommandPool pool;
	VkCommandBuffer commands;
};

static struct family families[STAGE_MAX_FAMILIES];
static struct stage_buffer staging;
static VkPipeline pipeline;

static void
record(uint32_t index, VkCommandBufferUsageFlags usage)
{
	VkCommandBuffer commands = families[index].commands;

	stage_begin(commands, usage);
	if (stage.families[index].queueFlags & VK_QUEUE_COMPUTE_BIT) {
		vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, stage.layout, 0,
					1, &stage.set, 0, NULL);
		vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
		vkCmdDispatch(commands, 1, 1, 1);
	} else {
		vkCmdCopyBuffer(commands, staging.buffer, stage_numbers.buffer, 1,
				&(VkBufferCopy){ .size = STAGE_NUMBER_BYTES });
	}
	CHECK(vkEndCommandBuffer(commands));
}

static void
submit(uint32_t index)
{
	const struct family *family = &families[index];
	const VkSubmitInfo batch = { VK_STRUCTURE_TYPE_SUBMIT_INFO,
				     index + 1 == stage.family_count ? stage_get_frame_end() : NULL,
				     .commandBufferCount = 1,
				     .pCommandBuffers = &family->commands };
	char name[32];

	snprintf(name, sizeof(name), "family %u", index);
	stage_label_queue(family->queue, name);
	CHECK(vkQueueSubmit(family->queue, 1, &batch, VK_NULL_HANDLE));
	stage_label_queue(family->queue, NULL);
	CHECK(vkQueueWaitIdle(family->queue));
}

static void
submit_shared(void)
{
	const VkSemaphoreTypeCreateInfo type = { VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
						 VK_SEMAPHORE_TYPE_TIMELINE };
	const VkSemaphoreCreateInfo info = { VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type };
	VkSemaphoreSubmitInfo wait = { VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, .value = 1,
				       .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT };
	const VkCommandBufferSubmitInfo buffer = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
						   NULL, families->commands };

	CHECK(vkCreateSemaphore(stage.device, &info, NULL, &wait.semaphore));
	for (uint32_t i = 0; i < 2; i++) {
		const VkSubmitInfo2 batch = {
			VK_STRUCTURE_TYPE_SUBMIT_INFO_2, i ? stage_get_frame_end() : NULL,
			.waitSemaphoreInfoCount = 1,	 .pWaitSemaphoreInfos = &wait,
			.commandBufferInfoCount = 1,	 .pCommandBufferInfos = &buffer
		};
		VkQueue queue;

		vkGetDeviceQueue(stage.device, 0, i, &queue);
		CHECK(vkQueueSubmit2(queue, 1, &batch, VK_NULL_HANDLE));
	}
	CHECK(vkSignalSemaphore(stage.device,
				&(VkSemaphoreSignalInfo){ VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
							  NULL, wait.semaphore, 1 }));
	CHECK(vkDeviceWaitIdle(stage.device));
	vkDestroySemaphore(stage.device, wait.semaphore, NULL);
}

static void
play_frame(const char *way, bool is_first)
{
	if (strcmp(way, "shared") == 0) {
		record(0, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
		submit_shared();
		return;
	}
	for (uint32_t i = 0; i < stage.family_count; i++) {
		if (strcmp(way, "once") == 0)
			record(i, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
		else if (is_first)
			record(i, 0);
		submit(i);
	}
}

int
main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	stage.wants_all_queues = true;
	stage_open(true, NULL);
	staging = stage_make_buffer("staging", STAGE_NUMBER_BYTES);
	pipeline = stage_make_pipeline("particles", 1, STAGE_COMPUTE);
	for (uint32_t i = 0; i < stage.family_count; i++) {
		vkGetDeviceQueue(stage.device, i, 0, &families[i].queue);
		families[i].pool = stage_make_pool(i);
		families[i].commands =
			stage_allocate(families[i].pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
	}
	for (long frame = 0, count = strtol(argv[1], NULL, 10); frame < count; frame++)
		play_frame(argv[2], !frame);
	for (uint32_t i = 0; i < stage.family_count; i++)
		vkDestroyCommandPool(stage.device, families[i].pool, NULL);
	vkDestroyPipeline(stage.device, pipeline, NULL);
	stage_destroy_buffer(&staging);
	stage_close();
	return 0;
}
