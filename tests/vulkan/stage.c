/* The set-up of the tests' Vulkan programs. */
#include "vulkan/stage.h"

#include "rounds.comp.h"
#include "rounds.frag.h"
#include "square.vert.h"

#define BOUNDARY_EXTENSION "VK_EXT_frame_boundary"
#define FUNCTION(name) ((PFN_##name)vkGetInstanceProcAddr(stage.instance, #name))

struct stage stage;
struct stage_buffer stage_numbers;

static PFN_vkCmdBeginDebugUtilsLabelEXT begin_label;
static PFN_vkCmdEndDebugUtilsLabelEXT end_label;

void
stage_check(VkResult result, const char *call)
{
	if (result == VK_SUCCESS)
		return;
	fprintf(stderr, "%s: %d\n", call, result);
	exit(result == VK_ERROR_DEVICE_LOST ? 3 : 2);
}

static void
set_name(VkObjectType type, uint64_t handle, const char *name)
{
	const VkDebugUtilsObjectNameInfoEXT info = {
		VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, type, handle, name
	};

	if (name)
		CHECK(FUNCTION(vkSetDebugUtilsObjectNameEXT)(stage.device, &info));
}

static void
open_instance(void)
{
	const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
	const VkApplicationInfo about = { VK_STRUCTURE_TYPE_APPLICATION_INFO,
					  .apiVersion = VK_API_VERSION_1_3 };
	const VkInstanceCreateInfo info = { VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					    .pApplicationInfo = &about, .enabledExtensionCount = 1,
					    .ppEnabledExtensionNames = &extension };
	VkPhysicalDevice all[16];
	uint32_t count = ARRAY_SIZE(all);

	CHECK(vkCreateInstance(&info, NULL, &stage.instance));
	CHECK(vkEnumeratePhysicalDevices(stage.instance, &count, all));
	while (count--) {
		VkPhysicalDeviceProperties properties;

		vkGetPhysicalDeviceProperties(all[count], &properties);
		if (!stage.physical || properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
			stage.physical = all[count];
	}
	begin_label = FUNCTION(vkCmdBeginDebugUtilsLabelEXT);
	end_label = FUNCTION(vkCmdEndDebugUtilsLabelEXT);
}

static bool
has_boundaries(void)
{
	static VkExtensionProperties all[1024];
	uint32_t count = ARRAY_SIZE(all);

	CHECK(vkEnumerateDeviceExtensionProperties(stage.physical, NULL, &count, all));
	while (count && strcmp(all[count - 1].extensionName, BOUNDARY_EXTENSION) != 0)
		count--;
	return count;
}

static void
open_device(const char *extension)
{
	static const VkPhysicalDeviceVulkan13Features newest = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .synchronization2 = VK_TRUE,
		.dynamicRendering = VK_TRUE
	};
	static const VkPhysicalDeviceVulkan12Features older = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, (void *)&newest,
		.timelineSemaphore = VK_TRUE
	};
	static const VkPhysicalDeviceFeatures2 features = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, (void *)&older
	};
	const VkPhysicalDeviceFeatures2 with_statistics = {
		features.sType, features.pNext, { .pipelineStatisticsQuery = VK_TRUE }
	};
	const VkPhysicalDeviceVulkan11Features views = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
		(void *)(stage.wants_statistics ? &with_statistics : &features),
		.multiview = VK_TRUE
	};
	static const float priorities[] = { 1, 1 };
	VkDeviceQueueCreateInfo queues[STAGE_MAX_FAMILIES];

	stage.family_count = stage.wants_all_queues ? STAGE_MAX_FAMILIES : 1;
	vkGetPhysicalDeviceQueueFamilyProperties(stage.physical, &stage.family_count,
						 stage.families);
	for (uint32_t i = 0; i < stage.family_count; i++)
		queues[i] = (VkDeviceQueueCreateInfo){
			VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = i,
			.queueCount =
				stage.wants_all_queues ? MIN(stage.families[i].queueCount, 2) : 1,
			.pQueuePriorities = priorities
		};

	const char *names[] = { extension, BOUNDARY_EXTENSION };
	const VkDeviceCreateInfo info = {
		VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		&views,
		.queueCreateInfoCount = stage.family_count,
		.pQueueCreateInfos = queues,
		.enabledExtensionCount = !!extension + stage.marks_frames,
		.ppEnabledExtensionNames = names + !extension,
	};

	CHECK(vkCreateDevice(stage.physical, &info, NULL, &stage.device));
	vkGetDeviceQueue(stage.device, 0, 0, &stage.queue);
}

static VkShaderModule
make_module(const uint32_t *code, size_t size_bytes)
{
	const VkShaderModuleCreateInfo info = { VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
						.codeSize = size_bytes, .pCode = code };
	VkShaderModule module;

	CHECK(vkCreateShaderModule(stage.device, &info, NULL, &module));
	return module;
}

static void
make_render_pass(void)
{
	const VkAttachmentDescription attachment = {
		.format = STAGE_FORMAT,
		.samples = VK_SAMPLE_COUNT_1_BIT,
		.loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
		.stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
		.initialLayout = VK_IMAGE_LAYOUT_GENERAL,
		.finalLayout = VK_IMAGE_LAYOUT_GENERAL,
	};
	const VkSubpassDescription subpass = {
		.colorAttachmentCount = 1,
		.pColorAttachments = &(VkAttachmentReference){ 0, VK_IMAGE_LAYOUT_GENERAL },
	};
	const VkRenderPassCreateInfo info = { VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
					      .attachmentCount = 1, .pAttachments = &attachment,
					      .subpassCount = 1, .pSubpasses = &subpass };

	CHECK(vkCreateRenderPass(stage.device, &info, NULL, &stage.render_pass));
}

static void
make_layout(void)
{
	const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
	const VkDescriptorSetLayoutBinding binding = { 0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT };
	const VkDescriptorSetLayoutCreateInfo set_layout = {
		VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, 1, &binding
	};
	const VkPipelineLayoutCreateInfo layout = {
		VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
		NULL,
		0,
		1,
		&stage.set_layout,
		1,
		&(VkPushConstantRange){ VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof(int) }
	};
	const VkDescriptorPoolCreateInfo pool = { VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
						  .maxSets = 1, .poolSizeCount = 1,
						  .pPoolSizes =
							  &(VkDescriptorPoolSize){ type, 1 } };

	CHECK(vkCreateDescriptorSetLayout(stage.device, &set_layout, NULL, &stage.set_layout));
	CHECK(vkCreatePipelineLayout(stage.device, &layout, NULL, &stage.layout));
	CHECK(vkCreateDescriptorPool(stage.device, &pool, NULL, &stage.set_pool));

	const VkDescriptorSetAllocateInfo set = { VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
						  NULL, stage.set_pool, 1, &stage.set_layout };
	CHECK(vkAllocateDescriptorSets(stage.device, &set, &stage.set));

	const VkWriteDescriptorSet write = { VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
					     NULL,
					     stage.set,
					     .descriptorCount = 1,
					     .descriptorType = type,
					     .pBufferInfo = &(VkDescriptorBufferInfo){
						     stage_numbers.buffer, 0, VK_WHOLE_SIZE } };
	vkUpdateDescriptorSets(stage.device, 1, &write, 0, NULL);
}

void
stage_open(bool wants_frames, const char *extension)
{
	open_instance();
	stage.marks_frames = wants_frames && has_boundaries();
	open_device(extension);
	stage.vertex = make_module(square_vert, sizeof(square_vert));
	stage.fragment = make_module(rounds_frag, sizeof(rounds_frag));
	stage.compute = make_module(rounds_comp, sizeof(rounds_comp));
	stage_numbers = stage_make_buffer("numbers", STAGE_NUMBER_BYTES);
	make_render_pass();
	make_layout();
}

void
stage_close(void)
{
	stage_destroy_buffer(&stage_numbers);
	vkDestroyShaderModule(stage.device, stage.vertex, NULL);
	vkDestroyShaderModule(stage.device, stage.fragment, NULL);
	vkDestroyShaderModule(stage.device, stage.compute, NULL);
	vkDestroyRenderPass(stage.device, stage.render_pass, NULL);
	vkDestroyDescriptorPool(stage.device, stage.set_pool, NULL);
	vkDestroyPipelineLayout(stage.device, stage.layout, NULL);
	vkDestroyDescriptorSetLayout(stage.device, stage.set_layout, NULL);
	vkDestroyDevice(stage.device, NULL);
	vkDestroyInstance(stage.instance, NULL);
}

static VkDeviceMemory
allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags wanted)
{
	VkMemoryAllocateInfo info = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size };
	VkPhysicalDeviceMemoryProperties all;
	VkDeviceMemory memory;

	vkGetPhysicalDeviceMemoryProperties(stage.physical, &all);
	while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
	       (all.memoryTypes[info.memoryTypeIndex].propertyFlags & wanted) != wanted)
		info.memoryTypeIndex++;
	CHECK(vkAllocateMemory(stage.device, &info, NULL, &memory));
	return memory;
}

struct stage_buffer
stage_make_buffer(const char *name, VkDeviceSize size_bytes)
{
	const VkBufferCreateInfo info = { VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size_bytes,
					  .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
						   VK_BUFFER_USAGE_TRANSFER_DST_BIT |
						   VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
						   VK_BUFFER_USAGE_STORAGE_BUFFER_BIT };
	struct stage_buffer made;
	VkMemoryRequirements needs;

	CHECK(vkCreateBuffer(stage.device, &info, NULL, &made.buffer));
	vkGetBufferMemoryRequirements(stage.device, made.buffer, &needs);
	made.memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
					      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
	CHECK(vkBindBufferMemory(stage.device, made.buffer, made.memory, 0));
	CHECK(vkMapMemory(stage.device, made.memory, 0, VK_WHOLE_SIZE, 0, &made.map));
	memset(made.map, 0, (size_t)size_bytes);
	set_name(VK_OBJECT_TYPE_BUFFER, (uint64_t)made.buffer, name);
	return made;
}

void
stage_destroy_buffer(struct stage_buffer *buffer)
{
	vkDestroyBuffer(stage.device, buffer->buffer, NULL);
	vkFreeMemory(stage.device, buffer->memory, NULL);
}

static void
clear(VkImage image, VkImageSubresourceRange range)
{
	VkCommandPool pool = stage_make_pool(0);
	VkCommandBuffer commands = stage_allocate(pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
	const VkImageMemoryBarrier barrier = { VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
					       .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
					       .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = image,
					       .subresourceRange = range };
	const VkSubmitInfo batch = { VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
				     .pCommandBuffers = &commands };

	stage_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
			     VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
	vkCmdClearColorImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){ 0 }, 1,
			     &range);
	CHECK(vkEndCommandBuffer(commands));
	CHECK(vkQueueSubmit(stage.queue, 1, &batch, VK_NULL_HANDLE));
	CHECK(vkQueueWaitIdle(stage.queue));
	vkDestroyCommandPool(stage.device, pool, NULL);
}

static void
make_framebuffer(struct stage_target *target, VkImageSubresourceRange range)
{
	const VkImageViewCreateInfo view = { VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
					     .image = target->image,
					     .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
					     .format = STAGE_FORMAT, .subresourceRange = range };
	const VkFramebufferCreateInfo framebuffer = {
		VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
		.renderPass = stage.render_pass,
		.attachmentCount = 1,
		.pAttachments = &target->view,
		.width = target->side,
		.height = target->side,
		.layers = 1,
	};

	CHECK(vkCreateImageView(stage.device, &view, NULL, &target->view));
	CHECK(vkCreateFramebuffer(stage.device, &framebuffer, NULL, &target->framebuffer));
}

struct stage_target
stage_make_target(const char *name, uint32_t side, uint32_t layers)
{
	const VkImageSubresourceRange range = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers };
	const VkImageCreateInfo info = {
		VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
		.imageType = VK_IMAGE_TYPE_2D,
		.format = STAGE_FORMAT,
		.extent = { side, side, 1 },
		.mipLevels = 1,
		.arrayLayers = layers,
		.samples = VK_SAMPLE_COUNT_1_BIT,
		.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
			 VK_IMAGE_USAGE_TRANSFER_DST_BIT,
	};
	struct stage_target target = { side };
	VkMemoryRequirements needs;

	CHECK(vkCreateImage(stage.device, &info, NULL, &target.image));
	vkGetImageMemoryRequirements(stage.device, target.image, &needs);
	target.memory = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
	CHECK(vkBindImageMemory(stage.device, target.image, target.memory, 0));
	set_name(VK_OBJECT_TYPE_IMAGE, (uint64_t)target.image, name);
	make_framebuffer(&target, range);
	clear(target.image, range);
	return target;
}

void
stage_destroy_target(struct stage_target *target)
{
	vkDestroyFramebuffer(stage.device, target->framebuffer, NULL);
	vkDestroyImageView(stage.device, target->view, NULL);
	vkDestroyImage(stage.device, target->image, NULL);
	vkFreeMemory(stage.device, target->memory, NULL);
}

/* Blending keeps a driver from dropping squares that later ones cover. */
static VkPipeline
make_graphics(const VkPipelineShaderStageCreateInfo stages[2], enum stage_use use)
{
	const VkPipelineColorBlendAttachmentState blend = {
		VK_TRUE,	 VK_BLEND_FACTOR_SRC_ALPHA, VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
		VK_BLEND_OP_ADD, VK_BLEND_FACTOR_ONE,	    .colorWriteMask = 0xf,
	};
	const VkDynamicState dynamic[] = { VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR };
	const VkPipelineRenderingCreateInfo rendering = {
		VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, NULL,
		use == STAGE_TWO_VIEWS ? 3 : 0, 1, &(VkFormat){ STAGE_FORMAT }
	};
	const VkGraphicsPipelineCreateInfo info = {
		VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
		use == STAGE_RENDER_PASS ? NULL : &rendering,
		.stageCount = 2,
		.pStages = stages,
		.pVertexInputState =
			&(VkPipelineVertexInputStateCreateInfo){
				VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO },
		.pInputAssemblyState =
			&(VkPipelineInputAssemblyStateCreateInfo){
				VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
				.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP },
		.pViewportState =
			&(VkPipelineViewportStateCreateInfo){
				VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
				.viewportCount = 1, .scissorCount = 1 },
		.pRasterizationState =
			&(VkPipelineRasterizationStateCreateInfo){
				VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
				.lineWidth = 1 },
		.pMultisampleState =
			&(VkPipelineMultisampleStateCreateInfo){
				VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
				.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT },
		.pColorBlendState =
			&(VkPipelineColorBlendStateCreateInfo){
				VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
				.attachmentCount = 1, .pAttachments = &blend },
		.pDynamicState =
			&(VkPipelineDynamicStateCreateInfo){
				VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, NULL, 0, 2,
				dynamic },
		.layout = stage.layout,
		.renderPass = use == STAGE_RENDER_PASS ? stage.render_pass : VK_NULL_HANDLE,
	};
	VkPipeline pipeline;

	CHECK(vkCreateGraphicsPipelines(stage.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
	return pipeline;
}

VkPipeline
stage_make_pipeline(const char *name, int rounds, enum stage_use use)
{
	const VkStructureType type = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
	const VkSpecializationInfo constants = { 1,
						 &(VkSpecializationMapEntry){ 0, 0, sizeof(int) },
						 sizeof(int), &rounds };
	const VkPipelineShaderStageCreateInfo stages[] = {
		{ type, NULL, 0, VK_SHADER_STAGE_VERTEX_BIT, stage.vertex, "main" },
		{ type, NULL, 0, VK_SHADER_STAGE_FRAGMENT_BIT, stage.fragment, "main", &constants },
		{ type, NULL, 0, VK_SHADER_STAGE_COMPUTE_BIT, stage.compute, "main", &constants },
	};
	/* VkPipelineCreateFlags2CreateInfo, which is newer than Debian 12's headers. */
	static const struct {
		VkBaseInStructure head;
		uint64_t flags;
	} flags = { { (VkStructureType)1000470005 } };
	const VkComputePipelineCreateInfo compute = {
		VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, stage.uses_flags_2 ? &flags : NULL,
		0, stages[2], stage.layout
	};
	VkPipeline pipeline;

	if (use == STAGE_COMPUTE)
		CHECK(vkCreateComputePipelines(stage.device, VK_NULL_HANDLE, 1, &compute, NULL,
					       &pipeline));
	else
		pipeline = make_graphics(stages, use);
	set_name(VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, name);
	return pipeline;
}

VkCommandPool
stage_make_pool(uint32_t family)
{
	const VkCommandPoolCreateInfo info = { VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
					       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					       family };
	VkCommandPool pool;

	CHECK(vkCreateCommandPool(stage.device, &info, NULL, &pool));
	return pool;
}

VkCommandBuffer
stage_allocate(VkCommandPool pool, VkCommandBufferLevel level)
{
	const VkCommandBufferAllocateInfo info = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						   NULL, pool, level, 1 };
	VkCommandBuffer commands;

	CHECK(vkAllocateCommandBuffers(stage.device, &info, &commands));
	return commands;
}

VkFence
stage_make_fence(void)
{
	const VkFenceCreateInfo info = { VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, NULL,
					 VK_FENCE_CREATE_SIGNALED_BIT };
	VkFence fence;

	CHECK(vkCreateFence(stage.device, &info, NULL, &fence));
	return fence;
}

/* A secondary one continues the stage's render pass. */
void
stage_begin(VkCommandBuffer commands, VkCommandBufferUsageFlags flags)
{
	const VkCommandBufferInheritanceInfo inherited = {
		VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO, NULL, stage.render_pass
	};
	const VkCommandBufferBeginInfo info = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
						flags, &inherited };

	CHECK(vkBeginCommandBuffer(commands, &info));
}

void
stage_set_state(VkCommandBuffer commands, uint32_t side, int columns)
{
	vkCmdSetViewport(commands, 0, 1, &(VkViewport){ 0, 0, (float)side, (float)side, 0, 1 });
	vkCmdSetScissor(commands, 0, 1, &(VkRect2D){ { 0 }, { side, side } });
	vkCmdPushConstants(commands, stage.layout, VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof(columns),
			   &columns);
}

void
stage_begin_render_pass(VkCommandBuffer commands, const struct stage_target *target,
			VkSubpassContents contents)
{
	const VkRenderPassBeginInfo info = { VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
					     NULL,
					     stage.render_pass,
					     target->framebuffer,
					     { { 0 }, { target->side, target->side } },
					     1,
					     &(VkClearValue){ .color.uint32 = { 0 } } };

	vkCmdBeginRenderPass(commands, &info, contents);
}

void
stage_begin_rendering(VkCommandBuffer commands, const struct stage_target *target,
		      VkRenderingFlags flags, uint32_t view_mask)
{
	const VkRenderingAttachmentInfo attachment = { VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
						       NULL, target->view,
						       VK_IMAGE_LAYOUT_GENERAL };
	const VkRenderingInfo info = { VK_STRUCTURE_TYPE_RENDERING_INFO,
				       NULL,
				       flags,
				       { { 0 }, { target->side, target->side } },
				       1,
				       view_mask,
				       1,
				       &attachment };

	vkCmdBeginRendering(commands, &info);
}

void
stage_barrier(VkCommandBuffer commands)
{
	const VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
					  VK_ACCESS_MEMORY_WRITE_BIT,
					  VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT };

	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void
stage_label(VkCommandBuffer commands, const char *name)
{
	if (name)
		begin_label(commands,
			    &(VkDebugUtilsLabelEXT){ VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, NULL,
						     name });
	else
		end_label(commands);
}

void
stage_label_queue(VkQueue queue, const char *name)
{
	PFN_vkQueueBeginDebugUtilsLabelEXT begin = FUNCTION(vkQueueBeginDebugUtilsLabelEXT);
	PFN_vkQueueEndDebugUtilsLabelEXT end = FUNCTION(vkQueueEndDebugUtilsLabelEXT);

	if (name)
		begin(queue, &(VkDebugUtilsLabelEXT){ VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, NULL,
						      name });
	else
		end(queue);
}

/* VkFrameBoundaryEXT, which is newer than Debian 12's headers. */
const void *
stage_get_frame_end(void)
{
	static const struct {
		VkBaseInStructure head;
		uint32_t flags;
		uint64_t rest[8];
	} end = { { (VkStructureType)1000375001 }, 1 };

	return stage.marks_frames ? &end : NULL;
}
