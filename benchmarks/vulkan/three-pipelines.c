/*
 * usage: three-pipelines DRAWS SIDE ROUNDS SECONDS sorted|mixed|1|4|16...
 * Each frame records and submits DRAWS squares, a third of them with each of three pipelines whose
 * work is 1:4:16. A number draws only that one's third. Two frames are in flight.
 * For each order it prints the median nanoseconds of a frame, of its recording and of its
 * submission, and the GPU's name.
 */
#include <inttypes.h>

#include "util/array.h"
#include "vulkan/stage.h"

#define TARGET_SIDE 1024
#define PIPELINE_COUNT 3
#define SLOTS 2
#define WARM_FRAMES 8

static const int works[PIPELINE_COUNT] = { 1, 4, 16 };

static struct {
	uint32_t draws;
	int side;
	const char *order;
	struct stage_target target;
	VkPipeline pipelines[PIPELINE_COUNT];
} scene;

struct frame_times {
	uint64_t whole_ns, recording_ns, submitting_ns;
};

static void
record(VkCommandBuffer commands)
{
	bool is_mixed = strcmp(scene.order, "mixed") == 0;
	long only = strtol(scene.order, NULL, 10);
	uint32_t bound = PIPELINE_COUNT;

	stage_begin(commands, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
	stage_barrier(commands);
	stage_set_state(commands, TARGET_SIDE, TARGET_SIDE / scene.side);
	stage_begin_render_pass(commands, &scene.target, VK_SUBPASS_CONTENTS_INLINE);
	for (uint32_t i = 0; i < scene.draws; i++) {
		uint32_t index = is_mixed ? i % PIPELINE_COUNT : i * PIPELINE_COUNT / scene.draws;

		if (only && only != works[index])
			continue;
		if (index != bound)
			vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS,
					  scene.pipelines[bound = index]);
		vkCmdDraw(commands, 4, 1, 0, i);
	}
	vkCmdEndRenderPass(commands);
	CHECK(vkEndCommandBuffer(commands));
}

static struct frame_times
play_frame(VkCommandBuffer commands, VkFence fence)
{
	const VkSubmitInfo batch = { VK_STRUCTURE_TYPE_SUBMIT_INFO, stage_get_frame_end(),
				     .commandBufferCount = 1, .pCommandBuffers = &commands };
	uint64_t begun_ns = monotonic_ns();

	CHECK(vkWaitForFences(stage.device, 1, &fence, VK_TRUE, UINT64_MAX));
	CHECK(vkResetFences(stage.device, 1, &fence));

	uint64_t start_ns = monotonic_ns();
	record(commands);

	uint64_t recorded_ns = monotonic_ns();
	CHECK(vkQueueSubmit(stage.queue, 1, &batch, fence));

	uint64_t end_ns = monotonic_ns();
	return (struct frame_times){ end_ns - begun_ns, recorded_ns - start_ns,
				     end_ns - recorded_ns };
}

static int
compare_times(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t
find_median(uint64_t *times_ns, size_t count)
{
	qsort(times_ns, count, sizeof(*times_ns), compare_times);
	return times_ns[count / 2];
}

static void
play(double seconds)
{
	VkCommandPool pool = stage_make_pool(0);
	VkCommandBuffer commands[SLOTS];
	VkFence fences[SLOTS];
	ARRAY_OF(uint64_t) frames = { 0 }, recordings = { 0 }, submissions = { 0 };
	VkPhysicalDeviceProperties about;
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < SLOTS; i++) {
		commands[i] = stage_allocate(pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
		fences[i] = stage_make_fence();
	}
	for (size_t frame = 0; !frames.count || (double)sum_ns < seconds * 1e9; frame++) {
		struct frame_times times =
			play_frame(commands[frame % SLOTS], fences[frame % SLOTS]);

		if (frame < WARM_FRAMES)
			continue;
		if (!array_push(&frames, times.whole_ns) ||
		    !array_push(&recordings, times.recording_ns) ||
		    !array_push(&submissions, times.submitting_ns))
			exit(2);
		sum_ns += times.whole_ns;
	}
	CHECK(vkDeviceWaitIdle(stage.device));
	vkGetPhysicalDeviceProperties(stage.physical, &about);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", find_median(frames.items, frames.count),
	       find_median(recordings.items, recordings.count),
	       find_median(submissions.items, submissions.count), about.deviceName);
	free(frames.items);
	free(recordings.items);
	free(submissions.items);
}

int
main(int argc, char **argv)
{
	if (argc < 6)
		return 2;
	scene.draws = (uint32_t)strtol(argv[1], NULL, 10);
	scene.side = (int)strtol(argv[2], NULL, 10);
	stage_open(true, NULL);
	scene.target = stage_make_target("target", TARGET_SIDE, 1);
	for (size_t i = 0; i < PIPELINE_COUNT; i++) {
		char name[16];

		snprintf(name, sizeof(name), "work %d", works[i]);
		scene.pipelines[i] = stage_make_pipeline(
			name, works[i] * (int)strtol(argv[3], NULL, 10), STAGE_RENDER_PASS);
	}
	for (int i = 5; i < argc; i++) {
		scene.order = argv[i];
		play(strtod(argv[4], NULL));
	}
	return 0;
}
