/* Where a Vulkan program's frames end: at a present, at a boundary, or else at each submission. */
#include "capture/detail.h"
#include "layer/vulkan/queue.h"

/* The most frames that may follow a detailed one while its work is still on its way. */
#define MOST_PROLONGED 4

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

static bool expects_frames, has_presented;
static uint32_t ended_count, prolonged_count;
static struct capture_load load;

void
vulkan_frames_expect(void)
{
	STORE(expects_frames, true);
}

void
vulkan_frames_add_load(struct capture_load added)
{
	__atomic_add_fetch(&load.draws, added.draws, __ATOMIC_RELAXED);
	__atomic_add_fetch(&load.unseen_draws, added.unseen_draws, __ATOMIC_RELAXED);
}

/* GL waits for a detailed frame's results. Here the frames that it slows are marked like it. */
static void
follow_detail(const struct vulkan_device *device)
{
	bool is_unfinished = LOAD(device->unsent_count) || LOAD(device->detail_count);

	if (capture_get_mode() == CAPTURE_DETAILED_FRAME && is_unfinished &&
	    __atomic_fetch_add(&prolonged_count, 1, __ATOMIC_RELAXED) < MOST_PROLONGED)
		capture_detail_prolong();
	else
		STORE(prolonged_count, 0);
}

static void
end_frame(struct vulkan_device *device, const struct capture_call *call, uint64_t window)
{
	if (!call->thread)
		return;

	const struct capture_load ended = {
		__atomic_exchange_n(&load.draws, 0, __ATOMIC_RELAXED),
		__atomic_exchange_n(&load.unseen_draws, 0, __ATOMIC_RELAXED),
	};
	STORE(device->last_draws, ended.draws);
	call->thread->has_swapped = true;
	capture_sums_write(call->thread);
	follow_detail(device);
	__atomic_add_fetch(&ended_count, 1, __ATOMIC_RELAXED);
	capture_frames_end(call->end_ns, window, ended);
}

/* GL or an engine's telemetry may end the frames, and a program may both mark and present them. */
void
vulkan_frames_follow(struct vulkan_device *device, struct capture_call *call, bool has_work,
		     bool is_boundary)
{
	if (is_boundary || capture_get_frame() > LOAD(ended_count))
		vulkan_frames_expect();
	if (is_boundary ? !LOAD(has_presented) : has_work && !LOAD(expects_frames))
		end_frame(device, call, 0);
}

/* Its swapchain is replaced when it is resized. */
static uint64_t
find_surface(struct vulkan_device *device, VkSwapchainKHR handle)
{
	pthread_mutex_lock(&device->lock);

	const struct vulkan_object *swapchain =
		vulkan_object_find(device, VULKAN_SWAPCHAIN, VULKAN_KEY(handle));
	uint64_t surface = swapchain ? swapchain->parent : 0;
	pthread_mutex_unlock(&device->lock);
	return surface;
}

VkResult
vulkan_hook_vkQueuePresentKHR(unsigned int function, VkQueue queue, const VkPresentInfoKHR *given)
{
	struct vulkan_device *device = vulkan_device_get(queue);
	struct vulkan_scratch scratch = { 0 };
	VkPresentInfoKHR info = *given;
	struct capture_call call;
	int saved_errno = errno;

	vulkan_call_admit(&call, function);
	if (!device->has_boundaries)
		vulkan_chain_drop(&scratch, &info, VULKAN_TYPE_BOUNDARY);
	vulkan_call_start(&call);

	VkResult result = VULKAN_NEXT(device, vkQueuePresentKHR)(queue, &info);
	vulkan_call_stop(&call);
	vulkan_scratch_release(&scratch);
	STORE(has_presented, true);
	vulkan_device_follow(queue, function, result);
	vulkan_queues_collect(device, false);
	end_frame(device, &call, find_surface(device, info.pSwapchains[0]));
	vulkan_call_finish(&call);
	errno = saved_errno;
	return result;
}
