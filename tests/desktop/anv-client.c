/* A Vulkan program with no window that follows a script, to try ANV on the simulator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "support/script.h"

#include "empty.comp.h"
#include "origin.vert.h"

#define MAX_COUNTERS 2048
#define STATISTICS                                                                                 \
	(VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT |                                 \
	 VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT)

#define CHECK(call)                                                                                \
	do {                                                                                       \
		VkResult result_ = (call);                                                         \
		if (result_ < 0) {                                                                 \
			fprintf(stderr, "%s: %d\n", #call, result_);                               \
			exit(1);                                                                   \
		}                                                                                  \
	} while (0)
#define INFO(type, tag, ...) (&(type){ .sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__ })
#define EXTENSION(name) ((PFN_##name)vkGetInstanceProcAddr(vk.instance, #name))

/* What the program and the GPU share. */
struct shared {
	VkDrawIndirectCommand draws[8];
	VkDispatchIndirectCommand groups;
	uint32_t draw_count, condition;
	uint64_t statistics[2], times[2];
};

static struct {
	VkInstance instance;
	VkPhysicalDevice gpu;
	VkDevice device;
	VkQueue queue;
	VkCommandPool pool;
	VkCommandBuffer commands;
	VkPipeline graphics, compute;
	VkBuffer buffer;
	struct shared *shared;
	VkSemaphore timelines[2];
	VkQueryPool statistics, times, counters;
	uint32_t passes, counter_count;
	VkPerformanceCounterStorageKHR storages[MAX_COUNTERS];
} vk;

static void
create_device(void)
{
	static const char *const extensions[] = { "VK_EXT_conditional_rendering",
						  "VK_KHR_performance_query" };
	const bool has_counters = getenv("WITH_COUNTERS");
	void *features[] = {
		INFO(VkPhysicalDevicePerformanceQueryFeaturesKHR,
		     PHYSICAL_DEVICE_PERFORMANCE_QUERY_FEATURES_KHR,
		     .performanceCounterQueryPools = has_counters),
		INFO(VkPhysicalDeviceConditionalRenderingFeaturesEXT,
		     PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT, .conditionalRendering = 1),
		INFO(VkPhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
		     .timelineSemaphore = 1, .drawIndirectCount = 1, .hostQueryReset = 1),
		INFO(VkPhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
		     .dynamicRendering = 1),
	};
	uint32_t count = 1;

	for (int i = 0; i < 3; i++)
		((VkBaseOutStructure *)features[i])->pNext = features[i + 1];
	CHECK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
				    .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO,
							     .apiVersion = VK_API_VERSION_1_3)),
			       NULL, &vk.instance));
	CHECK(vkEnumeratePhysicalDevices(vk.instance, &count, &vk.gpu));
	CHECK(vkCreateDevice(
		vk.gpu,
		INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = features[0],
		     .queueCreateInfoCount = 1,
		     .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
					       .queueCount = 1, .pQueuePriorities = &(float){ 1 }),
		     .enabledExtensionCount = 1 + has_counters,
		     .ppEnabledExtensionNames = extensions,
		     .pEnabledFeatures =
			     &(VkPhysicalDeviceFeatures){ .pipelineStatisticsQuery = 1 }),
		NULL, &vk.device));
	vkGetDeviceQueue(vk.device, 0, 0, &vk.queue);
	CHECK(vkCreateCommandPool(
		vk.device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .flags = 0),
		NULL, &vk.pool));
}

static VkPipelineShaderStageCreateInfo
create_stage(VkShaderStageFlagBits stage, const uint32_t *code, size_t size)
{
	VkShaderModule module;

	CHECK(vkCreateShaderModule(vk.device,
				   INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
					.codeSize = size, .pCode = code),
				   NULL, &module));
	return *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
		     .stage = stage, .module = module, .pName = "main");
}

static void
create_pipelines(void)
{
	const VkPipelineShaderStageCreateInfo vertex = create_stage(VK_SHADER_STAGE_VERTEX_BIT,
								    origin_vert,
								    sizeof(origin_vert)),
					      compute =
						      create_stage(VK_SHADER_STAGE_COMPUTE_BIT,
								   empty_comp, sizeof(empty_comp));
	VkPipelineLayout layout;

	CHECK(vkCreatePipelineLayout(
		vk.device,
		INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .flags = 0), NULL,
		&layout));
	CHECK(vkCreateComputePipelines(vk.device, NULL, 1,
				       INFO(VkComputePipelineCreateInfo,
					    COMPUTE_PIPELINE_CREATE_INFO, .stage = compute,
					    .layout = layout),
				       NULL, &vk.compute));
	CHECK(vkCreateGraphicsPipelines(
		vk.device, NULL, 1,
		INFO(VkGraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO, .stageCount = 1,
		     .pStages = &vertex, .layout = layout,
		     .pVertexInputState = INFO(VkPipelineVertexInputStateCreateInfo,
					       PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, .flags = 0),
		     .pInputAssemblyState = INFO(VkPipelineInputAssemblyStateCreateInfo,
						 PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
						 .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
		     .pRasterizationState = INFO(VkPipelineRasterizationStateCreateInfo,
						 PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
						 .rasterizerDiscardEnable = 1, .lineWidth = 1)),
		NULL, &vk.graphics));
}

static void
create_buffer(void)
{
	VkPhysicalDeviceMemoryProperties properties;
	VkDeviceMemory memory;
	uint32_t type = 0;

	vkGetPhysicalDeviceMemoryProperties(vk.gpu, &properties);
	while (!(properties.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
		type++;
	CHECK(vkCreateBuffer(vk.device,
			     INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO,
				  .size = sizeof(*vk.shared),
				  .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT |
					   VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
					   VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT),
			     NULL, &vk.buffer));
	CHECK(vkAllocateMemory(vk.device,
			       INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO,
				    .allocationSize = 65536, .memoryTypeIndex = type),
			       NULL, &memory));
	CHECK(vkBindBufferMemory(vk.device, vk.buffer, memory, 0));
	CHECK(vkMapMemory(vk.device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&vk.shared));
}

static VkQueryPool
create_queries(VkQueryType type, uint32_t count, const void *next)
{
	VkQueryPool pool;

	CHECK(vkCreateQueryPool(vk.device,
				INFO(VkQueryPoolCreateInfo, QUERY_POOL_CREATE_INFO, .pNext = next,
				     .queryType = type, .queryCount = count,
				     .pipelineStatistics = STATISTICS),
				NULL, &pool));
	return pool;
}

static long
run_open(char **words)
{
	VkPhysicalDeviceProperties properties;

	create_device();
	create_pipelines();
	create_buffer();
	vk.statistics = create_queries(VK_QUERY_TYPE_PIPELINE_STATISTICS, 16, NULL);
	vk.times = create_queries(VK_QUERY_TYPE_TIMESTAMP, 2, NULL);
	for (int i = 0; i < 2; i++)
		CHECK(vkCreateSemaphore(
			vk.device,
			INFO(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO,
			     .pNext = INFO(VkSemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO,
					   .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE)),
			NULL, &vk.timelines[i]));
	vkGetPhysicalDeviceProperties(vk.gpu, &properties);
	script_print("\"vendor\": %u, \"tick_ns\": %f", properties.vendorID,
		     properties.limits.timestampPeriod);
	return 0;
}

/* counters NAME...: later command buffers measure these. An underscore stands for a space. */
static long
run_counters(char **words)
{
	static VkPerformanceCounterKHR counters[MAX_COUNTERS];
	static VkPerformanceCounterDescriptionKHR descriptions[MAX_COUNTERS];
	uint32_t count = MAX_COUNTERS, chosen[16];

	CHECK(EXTENSION(vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR)(
		vk.gpu, 0, &count, counters, descriptions));
	for (; *words[vk.counter_count]; vk.counter_count++) {
		char *name = words[vk.counter_count];
		uint32_t i = 0;

		while (strchr(name, '_'))
			*strchr(name, '_') = ' ';
		while (i < count && strcmp(descriptions[i].name, name) != 0)
			i++;
		if (i == count)
			return -1;
		chosen[vk.counter_count] = i;
		vk.storages[vk.counter_count] = counters[i].storage;
	}

	const VkQueryPoolPerformanceCreateInfoKHR *info =
		INFO(VkQueryPoolPerformanceCreateInfoKHR, QUERY_POOL_PERFORMANCE_CREATE_INFO_KHR,
		     .counterIndexCount = vk.counter_count, .pCounterIndices = chosen);
	EXTENSION(vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR)
	(vk.gpu, info, &vk.passes);
	vk.counters = create_queries(VK_QUERY_TYPE_PERFORMANCE_QUERY_KHR, 1, info);
	vkResetQueryPool(vk.device, vk.counters, 0, 1);
	CHECK(EXTENSION(vkAcquireProfilingLockKHR)(vk.device, INFO(VkAcquireProfilingLockInfoKHR,
								   ACQUIRE_PROFILING_LOCK_INFO_KHR,
								   .timeout = UINT64_MAX)));
	return vk.passes;
}

static long
run_begin(char **words)
{
	CHECK(vkAllocateCommandBuffers(vk.device,
				       INFO(VkCommandBufferAllocateInfo,
					    COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = vk.pool,
					    .commandBufferCount = 1),
				       &vk.commands));
	CHECK(vkBeginCommandBuffer(vk.commands, INFO(VkCommandBufferBeginInfo,
						     COMMAND_BUFFER_BEGIN_INFO, .flags = 0)));
	if (vk.counters)
		vkCmdBeginQuery(vk.commands, vk.counters, 0, 0);
	vkCmdResetQueryPool(vk.commands, vk.statistics, 0, 16);
	vkCmdResetQueryPool(vk.commands, vk.times, 0, 2);
	vkCmdBindPipeline(vk.commands, VK_PIPELINE_BIND_POINT_GRAPHICS, vk.graphics);
	vkCmdBindPipeline(vk.commands, VK_PIPELINE_BIND_POINT_COMPUTE, vk.compute);
	vkCmdWriteTimestamp(vk.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk.times, 0);
	vkCmdBeginQuery(vk.commands, vk.statistics, 0, 0);
	return 0;
}

/* draw VERTICES [COUNT]: with a count, so many of eight indirect draws. */
static long
run_draw(char **words)
{
	const uint32_t vertices = script_number(words[0]);

	vkCmdBeginRendering(vk.commands, INFO(VkRenderingInfo, RENDERING_INFO,
					      .renderArea.extent = { 8, 8 }, .layerCount = 1));
	if (*words[1]) {
		for (uint32_t i = 0; i < 8; i++)
			vk.shared->draws[i] = (VkDrawIndirectCommand){ vertices, i + 1 };
		vk.shared->draw_count = script_number(words[1]);
		vkCmdDrawIndirectCount(vk.commands, vk.buffer, 0, vk.buffer,
				       offsetof(struct shared, draw_count), 8,
				       sizeof(vk.shared->draws[0]));
	} else {
		vkCmdDraw(vk.commands, vertices, 1, 0, 0);
	}
	vkCmdEndRendering(vk.commands);
	return 0;
}

/* dispatch GROUPS [indirect] */
static long
run_dispatch(char **words)
{
	const uint32_t groups = script_number(words[0]);

	if (*words[1]) {
		vk.shared->groups = (VkDispatchIndirectCommand){ groups, 1, 1 };
		vkCmdDispatchIndirect(vk.commands, vk.buffer, offsetof(struct shared, groups));
	} else {
		vkCmdDispatch(vk.commands, groups, 1, 1);
	}
	return 0;
}

/* if 0|1 ... end-if */
static long
run_if(char **words)
{
	EXTENSION(vkCmdBeginConditionalRenderingEXT)
	(vk.commands, INFO(VkConditionalRenderingBeginInfoEXT, CONDITIONAL_RENDERING_BEGIN_INFO_EXT,
			   .buffer = vk.buffer, .offset = offsetof(struct shared, condition),
			   .flags = script_number(words[0])));
	return 0;
}

static long
run_end_if(char **words)
{
	EXTENSION(vkCmdEndConditionalRenderingEXT)(vk.commands);
	return 0;
}

/* submit [WAIT SIGNAL]: points of the first timeline, and of the second. */
static long
run_submit(char **words)
{
	const VkQueryResultFlags flags = VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT;
	const uint32_t has_points = *words[0] != 0;
	const uint64_t points[] = { has_points ? script_number(words[0]) : 0,
				    has_points ? script_number(words[1]) : 0 };

	vkCmdEndQuery(vk.commands, vk.statistics, 0);
	vkCmdWriteTimestamp(vk.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk.times, 1);
	vkCmdCopyQueryPoolResults(vk.commands, vk.statistics, 0, 1, vk.buffer,
				  offsetof(struct shared, statistics), 16, flags);
	vkCmdCopyQueryPoolResults(vk.commands, vk.times, 0, 2, vk.buffer,
				  offsetof(struct shared, times), 8, flags);
	if (vk.counters)
		vkCmdEndQuery(vk.commands, vk.counters, 0);
	CHECK(vkEndCommandBuffer(vk.commands));
	for (uint32_t pass = 0; pass < vk.passes || !pass; pass++) {
		const void *next = INFO(
			VkTimelineSemaphoreSubmitInfo, TIMELINE_SEMAPHORE_SUBMIT_INFO,
			.pNext = INFO(VkPerformanceQuerySubmitInfoKHR,
				      PERFORMANCE_QUERY_SUBMIT_INFO_KHR, .counterPassIndex = pass),
			.waitSemaphoreValueCount = has_points, .pWaitSemaphoreValues = &points[0],
			.signalSemaphoreValueCount = has_points,
			.pSignalSemaphoreValues = &points[1]);

		CHECK(vkQueueSubmit(vk.queue, 1,
				    INFO(VkSubmitInfo, SUBMIT_INFO, .pNext = next,
					 .waitSemaphoreCount = has_points,
					 .pWaitSemaphores = &vk.timelines[0],
					 .pWaitDstStageMask = &(VkPipelineStageFlags){ 1 },
					 .commandBufferCount = 1, .pCommandBuffers = &vk.commands,
					 .signalSemaphoreCount = has_points,
					 .pSignalSemaphores = &vk.timelines[1]),
				    NULL));
		if (vk.counters)
			CHECK(vkQueueWaitIdle(vk.queue));
	}
	return 0;
}

static long
run_finish(char **words)
{
	VkPerformanceCounterResultKHR values[16];

	CHECK(vkQueueWaitIdle(vk.queue));
	script_print("\"vertices\": %llu, \"invocations\": %llu, \"ticks\": %llu",
		     (unsigned long long)vk.shared->statistics[0],
		     (unsigned long long)vk.shared->statistics[1],
		     (unsigned long long)(vk.shared->times[1] - vk.shared->times[0]));
	if (!vk.counters)
		return 0;
	if (vkGetQueryPoolResults(vk.device, vk.counters, 0, 1, sizeof(values), values,
				  sizeof(values), 0))
		return -1;
	for (uint32_t i = 0; i < vk.counter_count; i++)
		script_print("\"counter%u\": %.17g", i,
			     vk.storages[i] == VK_PERFORMANCE_COUNTER_STORAGE_FLOAT32_KHR
				     ? values[i].float32
				     : (double)values[i].uint64);
	return 0;
}

/* signal POINT: of the first timeline. */
static long
run_signal(char **words)
{
	return vkSignalSemaphore(vk.device, INFO(VkSemaphoreSignalInfo, SEMAPHORE_SIGNAL_INFO,
						 .semaphore = vk.timelines[0],
						 .value = script_number(words[0])));
}

/* await POINT MS: of the second. The status is 2 for a time-out. */
static long
run_await(char **words)
{
	uint64_t point = script_number(words[0]);
	VkResult result =
		vkWaitSemaphores(vk.device,
				 INFO(VkSemaphoreWaitInfo, SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
				      .pSemaphores = &vk.timelines[1], .pValues = &point),
				 script_number(words[1]) * UINT64_C(1000000));

	CHECK(vkGetSemaphoreCounterValue(vk.device, vk.timelines[1], &point));
	script_print("\"point\": %llu", (unsigned long long)point);
	return result;
}

int
main(void)
{
	static const struct script_command commands[] = {
		{ "open", run_open },	  { "counters", run_counters }, { "begin", run_begin },
		{ "draw", run_draw },	  { "dispatch", run_dispatch }, { "if", run_if },
		{ "end-if", run_end_if }, { "submit", run_submit },	{ "finish", run_finish },
		{ "signal", run_signal }, { "await", run_await },	{ 0 },
	};

	script_run(commands);
	return 0;
}
