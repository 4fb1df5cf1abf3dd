/* What a Vulkan program with no window needs to draw squares, for tests and benchmarks. */
#pragma once

#include <stdio.h>
#include <vulkan/vulkan_core.h>

#include "util/util.h"

#define CHECK(call) stage_check(call, #call)

#define STAGE_FORMAT VK_FORMAT_R8G8B8A8_UNORM
#define STAGE_NUMBER_BYTES 65536
#define STAGE_MAX_FAMILIES 8

struct stage {
	/* For the program to set first. */
	bool wants_all_queues, wants_statistics;
	bool uses_flags_2; /* for compute pipelines; the device needs VK_KHR_maintenance5 */

	VkInstance instance;
	VkPhysicalDevice physical;
	VkDevice device;
	VkQueueFamilyProperties families[STAGE_MAX_FAMILIES];
	uint32_t family_count; /* of those whose queues the device has */
	VkQueue queue;
	bool marks_frames; /* the device has VK_EXT_frame_boundary */
	VkRenderPass render_pass;
	VkDescriptorSetLayout set_layout;
	VkDescriptorPool set_pool;
	VkDescriptorSet set;
	VkPipelineLayout layout;
	VkShaderModule vertex, fragment, compute;
};

struct stage_buffer {
	VkBuffer buffer;
	VkDeviceMemory memory;
	void *map;
};

struct stage_target {
	uint32_t side;
	VkImage image;
	VkDeviceMemory memory;
	VkImageView view;
	VkFramebuffer framebuffer;
};

extern struct stage stage;
extern struct stage_buffer stage_numbers; /* which dispatches work on */

/* Exits with 3 if the device is lost, and with 2 on another error. */
void
stage_check(VkResult result, const char *call);

/* On the first GPU that is not the CPU, if there is one. @extension may be NULL. */
void
stage_open(bool wants_frames, const char *extension);
void
stage_close(void);

struct stage_buffer
stage_make_buffer(const char *name, VkDeviceSize size_bytes);
void
stage_destroy_buffer(struct stage_buffer *buffer);

/* It is cleared, and always in the general layout. */
struct stage_target
stage_make_target(const char *name, uint32_t side, uint32_t layers);
void
stage_destroy_target(struct stage_target *target);

enum stage_use {
	STAGE_RENDER_PASS,
	STAGE_RENDERING,
	STAGE_TWO_VIEWS,
	STAGE_COMPUTE,
};

VkPipeline
stage_make_pipeline(const char *name, int rounds, enum stage_use use);

VkCommandPool
stage_make_pool(uint32_t family);
VkCommandBuffer
stage_allocate(VkCommandPool pool, VkCommandBufferLevel level);
VkFence
stage_make_fence(void);

void
stage_begin(VkCommandBuffer commands, VkCommandBufferUsageFlags flags);

/* Everything that a draw into a target of that side needs, but a pipeline. */
void
stage_set_state(VkCommandBuffer commands, uint32_t side, int columns);

void
stage_begin_render_pass(VkCommandBuffer commands, const struct stage_target *target,
			VkSubpassContents contents);
void
stage_begin_rendering(VkCommandBuffer commands, const struct stage_target *target,
		      VkRenderingFlags flags, uint32_t view_mask);

/* Between all that comes before and all that comes after. */
void
stage_barrier(VkCommandBuffer commands);

/* With no @name, it ends one. */
void
stage_label(VkCommandBuffer commands, const char *name);
void
stage_label_queue(VkQueue queue, const char *name);

/* For a submission's chain; NULL unless the device marks frames. */
const void *
stage_get_frame_end(void);
