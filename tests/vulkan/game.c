/*
 * usage: game FRAMES [WORD...]
 * Each frame uploads an atlas, draws "depth" twice into "shadows", dispatches "particles", and
 * draws "stone" three times and "water" once into "colour". The words choose how that is recorded
 * and submitted, or plant a cause. At the end it prints a hash of all that the GPU has written.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>

#include "util/id-map.h"
#include "vulkan/stage.h"

#define SIDE 128
#define SLOTS 2
#define WORKERS 4
#define HITCH_PERIOD 40
#define SMALL_DRAWS 20000

struct slot {
	VkCommandBuffer first, second;
	VkCommandBuffer secondaries[WORKERS];
	VkFence fence;
};

static struct {
	char **words;
	int frame;
	uint32_t atlas_side;
	struct stage_target shadows, colour, atlas;
	struct stage_buffer staging;
	VkPipeline depth, stone, water, particles;
	VkCommandPool pools[WORKERS];
	VkQueryPool statistics, timestamps;
	struct slot slots[SLOTS];
} game;

static bool
has(const char *word)
{
	for (char **each = game.words; *each; each++) {
		if (strcmp(*each, word) == 0)
			return true;
	}
	return false;
}

static bool
has_hitch(const char *word)
{
	return has(word) && game.frame % HITCH_PERIOD == HITCH_PERIOD - 10;
}

static bool
is_reused(void)
{
	return has("reused") || has("twice");
}

static VkCommandBufferUsageFlags
get_usage(void)
{
	return has("twice")  ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
	       : is_reused() ? 0
			     : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
}

static void
draw(VkCommandBuffer commands, const char *label, VkPipeline pipeline, uint32_t count)
{
	stage_label(commands, label);
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
	for (uint32_t i = 0; i < count; i++)
		vkCmdDraw(commands, 4, 1, 0, i);
	stage_label(commands, NULL);
}

static void
draw_stone(VkCommandBuffer commands)
{
	if (has("small_draws"))
		stage_set_state(commands, 1, SIDE);
	draw(commands, "opaque", game.stone, has("small_draws") ? SMALL_DRAWS : 3);
}

static void
draw_water(VkCommandBuffer commands)
{
	uint32_t count = has("two_scenes") && game.frame >= 60 ? 24 : has("even") ? 3 : 1;

	draw(commands, "transparent", game.water, has_hitch("gpu_hitch") ? 100 : count);
}

/* The first three have one draw of stone each. */
static void *
record_secondary(void *data)
{
	size_t index = (uintptr_t)data;
	VkCommandBuffer commands = game.slots[game.frame % SLOTS].secondaries[index];

	stage_begin(commands,
		    VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT |
			    (has("repeated") ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
					     : get_usage()));
	stage_set_state(commands, SIDE, 2);
	if (index + 1 < WORKERS)
		draw(commands, "opaque", game.stone, 1);
	else
		draw_water(commands);
	CHECK(vkEndCommandBuffer(commands));
	return NULL;
}

static void
run_secondaries(const struct slot *slot)
{
	VkCommandBuffer run[WORKERS];
	pthread_t threads[WORKERS];

	for (uintptr_t i = 0; i < WORKERS; i++)
		pthread_create(&threads[i], NULL, record_secondary, (void *)i);
	for (size_t i = 0; i < WORKERS; i++) {
		pthread_join(threads[i], NULL);
		run[i] = slot->secondaries[has("repeated") && i + 1 < WORKERS ? 0 : i];
	}
	stage_begin_render_pass(slot->first, &game.colour,
				VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
	vkCmdExecuteCommands(slot->first, WORKERS, run);
	vkCmdEndRenderPass(slot->first);
}

/* Gives the buffer in which the pass has ended. */
static VkCommandBuffer
draw_colour(const struct slot *slot)
{
	VkCommandBuffer commands = slot->first;
	bool suspends = has("suspended");

	if (has("secondary")) {
		run_secondaries(slot);
		return commands;
	}
	stage_begin_rendering(commands, &game.colour, suspends ? VK_RENDERING_SUSPENDING_BIT : 0,
			      has("views") ? 3 : 0);
	if (has("even"))
		vkCmdClearAttachments(commands, 1,
				      &(VkClearAttachment){ VK_IMAGE_ASPECT_COLOR_BIT }, 1,
				      &(VkClearRect){ { { 0 }, { 1, 1 } }, 0, 1 });
	draw_stone(commands);
	if (suspends) {
		vkCmdEndRendering(commands);
		CHECK(vkEndCommandBuffer(commands));
		stage_begin(commands = slot->second, get_usage());
		stage_set_state(commands, SIDE, 2);
		stage_begin_rendering(commands, &game.colour, VK_RENDERING_RESUMING_BIT, 0);
	}
	draw_water(commands);
	vkCmdEndRendering(commands);
	return commands;
}

static void
upload(VkCommandBuffer commands)
{
	const VkBufferImageCopy region = {
		.imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 },
		.imageExtent = { game.atlas_side, game.atlas_side, 1 },
	};

	vkCmdCopyBufferToImage(commands, game.staging.buffer, game.atlas.image,
			       VK_IMAGE_LAYOUT_GENERAL, 1, &region);
}

/* This command is newer than Debian 12's registry. */
static void
draw_indexed(VkCommandBuffer commands)
{
	void (*bind)(VkCommandBuffer, VkBuffer, VkDeviceSize, VkDeviceSize, VkIndexType) =
		(__typeof__(bind))vkGetDeviceProcAddr(stage.device, "vkCmdBindIndexBuffer2KHR");

	bind(commands, game.staging.buffer, 0, VK_WHOLE_SIZE, VK_INDEX_TYPE_UINT16);
	vkCmdDrawIndexed(commands, 4, 1, 0, 0, 0);
}

/* The state is set once, for all the passes. */
static void
record(const struct slot *slot)
{
	VkCommandBuffer commands = slot->first;

	stage_begin(commands, get_usage());
	stage_label(commands, "frame");
	stage_set_state(commands, SIDE, 2);
	vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, stage.layout, 0, 1,
				&stage.set, 0, NULL);
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, game.particles);
	stage_barrier(commands);
	upload(commands);
	if (has("hazard"))
		upload(commands);
	if (has("early"))
		vkCmdDispatch(commands, STAGE_NUMBER_BYTES / 4 / 64, 1, 1);
	if (game.statistics) {
		vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, game.depth);
		vkCmdResetQueryPool(commands, game.statistics, 0, 1);
		vkCmdResetQueryPool(commands, game.timestamps, 0, 2);
		vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, game.timestamps,
				    0);
		vkCmdBeginQuery(commands, game.statistics, 0, 0);
	}
	stage_begin_render_pass(commands, &game.shadows, VK_SUBPASS_CONTENTS_INLINE);
	draw(commands, "casters", game.depth, has("newer") ? 1 : 2);
	if (has("newer"))
		draw_indexed(commands);
	vkCmdEndRenderPass(commands);
	if (!has("early"))
		vkCmdDispatch(commands, STAGE_NUMBER_BYTES / 4 / 64, 1, 1);
	if (game.statistics) {
		vkCmdEndQuery(commands, game.statistics, 0);
		vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, game.timestamps,
				    1);
	}
	commands = draw_colour(slot);
	stage_label(commands, NULL);
	CHECK(vkEndCommandBuffer(commands));
}

static void
submit(const struct slot *slot)
{
	VkCommandBuffer first = game.slots[has("twice") ? 0 : game.frame % SLOTS].first;
	const VkCommandBuffer all[] = { first, has("twice") ? first : slot->second };
	uint32_t count = has("twice") || has("suspended") ? 2 : 1;
	const VkCommandBufferSubmitInfo infos[] = {
		{ VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, all[0] },
		{ VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, NULL, all[1] },
	};
	const VkDeviceGroupSubmitInfo masks = { VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO,
						stage_get_frame_end(), .commandBufferCount = count,
						.pCommandBufferDeviceMasks = (uint32_t[]){ 1, 1 } };
	const VkSubmitInfo batch = { VK_STRUCTURE_TYPE_SUBMIT_INFO,
				     has("masks") ? &masks : stage_get_frame_end(),
				     .commandBufferCount = count, .pCommandBuffers = all };
	const VkSubmitInfo2 batches[] = {
		{ VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .commandBufferInfoCount = count,
		  .pCommandBufferInfos = infos },
		{ VK_STRUCTURE_TYPE_SUBMIT_INFO_2, stage_get_frame_end() },
	};

	CHECK(has("submit2") ? vkQueueSubmit2(stage.queue, 2, batches, slot->fence)
			     : vkQueueSubmit(stage.queue, 1, &batch, slot->fence));
}

static void *
submit_aside(void *slot)
{
	submit(slot);
	return NULL;
}

static void
spin(uint64_t ns)
{
	for (uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
	     clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		continue;
}

static void
plant_on_cpu(void)
{
	if (has("program"))
		spin(30 * NS_PER_MS);
	if (has("sleepy"))
		nanosleep(&(struct timespec){ 0, 25 * NS_PER_MS }, NULL);
	if (has("command") && game.frame == 4 && system(getenv("GAME_COMMAND"))) /* NOLINT */
		exit(2);
	if (has("loading") && game.frame == 4)
		nanosleep(&(struct timespec){ 1, 500 * NS_PER_MS }, NULL);
	for (int i = 0; has_hitch("compile_hitch") && i < 40; i++)
		vkDestroyPipeline(stage.device,
				  stage_make_pipeline(NULL, game.frame + i, STAGE_RENDERING), NULL);
	for (uint64_t end_ns = monotonic_ns() + 20 * NS_PER_MS;
	     has("allocate") && monotonic_ns() < end_ns;) {
		const VkMemoryAllocateInfo info = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL,
						    1 << 20 };
		VkDeviceMemory memory;

		CHECK(vkAllocateMemory(stage.device, &info, NULL, &memory));
		vkFreeMemory(stage.device, memory, NULL);
	}
}

static void
play_frame(void)
{
	struct slot *slot = &game.slots[game.frame % SLOTS];
	pthread_t thread;

	CHECK(vkWaitForFences(stage.device, 1, &slot->fence, VK_TRUE, UINT64_MAX));
	CHECK(vkResetFences(stage.device, 1, &slot->fence));
	plant_on_cpu();
	if (!is_reused() || game.frame < SLOTS)
		record(slot);
	if (has("aside") && !pthread_create(&thread, NULL, submit_aside, slot))
		pthread_join(thread, NULL);
	else
		submit(slot);
	if (has("idle"))
		CHECK(vkQueueWaitIdle(stage.queue));
}

static void
make_queries(void)
{
	const VkQueryPoolCreateInfo info = {
		VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
		.queryType = VK_QUERY_TYPE_PIPELINE_STATISTICS, .queryCount = 1,
		.pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT |
				      VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT
	};
	const VkQueryPoolCreateInfo timer = { info.sType, .queryType = VK_QUERY_TYPE_TIMESTAMP,
					      .queryCount = 2 };

	CHECK(vkCreateQueryPool(stage.device, &info, NULL, &game.statistics));
	CHECK(vkCreateQueryPool(stage.device, &timer, NULL, &game.timestamps));
}

static void
set_up(void)
{
	enum stage_use use = has("secondary") ? STAGE_RENDER_PASS
			     : has("views")   ? STAGE_TWO_VIEWS
					      : STAGE_RENDERING;

	stage.wants_statistics = has("queries");
	stage.uses_flags_2 = has("newer");
	stage_open(!has("unmarked"), has("newer") ? "VK_KHR_maintenance5" : NULL);
	game.atlas_side = has("upload") ? 4096 : 128;
	game.shadows = stage_make_target("shadows", SIDE, 1);
	game.colour = stage_make_target("colour", SIDE, has("views") ? 2 : 1);
	game.atlas = stage_make_target("atlas", game.atlas_side, 1);
	game.staging = stage_make_buffer("staging", 4 * game.atlas_side * game.atlas_side);
	game.depth = stage_make_pipeline("depth", 1, STAGE_RENDER_PASS);
	game.stone = stage_make_pipeline("stone", 2, use);
	game.water = stage_make_pipeline("water", has("shader") ? 2000 : 40, use);
	game.particles = stage_make_pipeline("particles", has("compute") ? 6000 : 1, STAGE_COMPUTE);
	if (has("queries"))
		make_queries();
	for (size_t i = 0; i < WORKERS; i++)
		game.pools[i] = stage_make_pool(0);
	for (struct slot *slot = game.slots; slot < game.slots + SLOTS; slot++) {
		slot->first = stage_allocate(game.pools[0], VK_COMMAND_BUFFER_LEVEL_PRIMARY);
		slot->second = stage_allocate(game.pools[0], VK_COMMAND_BUFFER_LEVEL_PRIMARY);
		slot->fence = stage_make_fence();
		for (size_t i = 0; i < WORKERS; i++)
			slot->secondaries[i] =
				stage_allocate(game.pools[i], VK_COMMAND_BUFFER_LEVEL_SECONDARY);
	}
}

/* Of the shadows and the particles, in the last frame. */
static void
print_own_time(void)
{
	VkPhysicalDeviceProperties about;
	uint64_t ticks[2];

	vkGetPhysicalDeviceProperties(stage.physical, &about);
	CHECK(vkGetQueryPoolResults(stage.device, game.timestamps, 0, 2, sizeof(ticks), ticks,
				    sizeof(*ticks), VK_QUERY_RESULT_64_BIT));
	fprintf(stderr, "own time: %.0f\n",
		(double)(ticks[1] - ticks[0]) * about.limits.timestampPeriod);
}

static void
print_results(void)
{
	VkCommandBuffer commands = game.slots->first;
	const VkBufferImageCopy region = { .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0,
								 1 },
					   .imageExtent = { SIDE, SIDE, 1 } };
	const VkSubmitInfo batch = { VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
				     .pCommandBuffers = &commands };
	uint64_t counts[2] = { 0 };

	CHECK(vkDeviceWaitIdle(stage.device));
	stage_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
	stage_barrier(commands);
	vkCmdCopyImageToBuffer(commands, game.colour.image, VK_IMAGE_LAYOUT_GENERAL,
			       game.staging.buffer, 1, &region);
	CHECK(vkEndCommandBuffer(commands));
	CHECK(vkQueueSubmit(stage.queue, 1, &batch, VK_NULL_HANDLE));
	CHECK(vkDeviceWaitIdle(stage.device));
	if (game.timestamps)
		print_own_time();
	if (game.statistics)
		CHECK(vkGetQueryPoolResults(stage.device, game.statistics, 0, 1, sizeof(counts),
					    counts, sizeof(counts), VK_QUERY_RESULT_64_BIT));
	printf("%016" PRIx64 " %016" PRIx64 " %" PRIu64 " %" PRIu64 "\n",
	       hash_bytes(0, game.staging.map, 4 * SIDE * SIDE),
	       hash_bytes(0, stage_numbers.map, STAGE_NUMBER_BYTES), counts[0], counts[1]);
}

static void
tear_down(void)
{
	const VkPipeline pipelines[] = { game.depth, game.stone, game.water, game.particles };

	vkFreeCommandBuffers(stage.device, game.pools[0], 1, &game.slots->first);
	for (size_t i = 0; i < WORKERS; i++)
		vkDestroyCommandPool(stage.device, game.pools[i], NULL);
	for (size_t i = 0; i < ARRAY_SIZE(pipelines); i++)
		vkDestroyPipeline(stage.device, pipelines[i], NULL);
	for (size_t i = 0; i < SLOTS; i++)
		vkDestroyFence(stage.device, game.slots[i].fence, NULL);
	vkDestroyQueryPool(stage.device, game.statistics, NULL);
	vkDestroyQueryPool(stage.device, game.timestamps, NULL);
	stage_destroy_target(&game.shadows);
	stage_destroy_target(&game.colour);
	stage_destroy_target(&game.atlas);
	stage_destroy_buffer(&game.staging);
	stage_close();
}

static void
call(void (*function)(void))
{
	void (*dispatch)(void (*)(void));

	if (has("wine")) {
		*(void **)&dispatch = dlsym(dlopen(getenv("GAME_NTDLL"), RTLD_NOW), "dispatch");
		dispatch(function);
	} else {
		function();
	}
}

int
main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	game.words = argv + 2;
	call(set_up);
	for (long count = strtol(argv[1], NULL, 10); game.frame < count; game.frame++)
		call(play_frame);
	if (has("abrupt"))
		return 0;
	print_results();
	tear_down();
	return 0;
}
