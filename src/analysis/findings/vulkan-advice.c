/* What to do about a bottleneck, where that differs for a Vulkan program. */
#include "analysis/findings/words.h"

#define PRESENT_MODES "VK_PRESENT_MODE_IMMEDIATE_KHR (in Mesa, MESA_VK_WSI_PRESENT_MODE=immediate)"

/* In a frame. */
#define MANY_SUBMISSIONS 3

bool
cost_is_allocation(const struct frame_cost *cost)
{
	return cost->function && (!strcmp(cost->function, "vkAllocateMemory") ||
				  !strcmp(cost->function, "vkFreeMemory"));
}

static const char *
advise_on_sync(const char *function)
{
	if (strstr(function, "Query"))
		return "Ask for the results a frame or two later, without "
		       "VK_QUERY_RESULT_WAIT_BIT.";
	if (strstr(function, "Idle"))
		return "Remove the call, so that CPU and GPU work at once. Before using a resource "
		       "again, wait for the fence of the frame that had it.";
	return "Keep two frames in flight, and wait only for the earlier one, so that CPU and GPU "
	       "work at once.";
}

static const char *
advise_on_driver(const char *function, double count)
{
	if (strstr(function, "QueueSubmit"))
		return count >= MANY_SUBMISSIONS
			       ? "Submit less often, with more command buffers in each call."
			       : "Submit from a thread of its own, so that this one can go on to "
				 "the "
				 "next frame.";
	if (!strncmp(function, "vkCreate", 8) || !strncmp(function, "vkDestroy", 9) ||
	    !strncmp(function, "vkAllocate", 10))
		return "Create the objects once and use them again. `report --by function` has "
		       "every function's time.";
	return "Make that call less often. `report --by function` has every function's time.";
}

const char *
bottleneck_advise_for_vulkan(const struct bottleneck *bottleneck)
{
	const struct frame_cost *what = &bottleneck->sum.what;
	const char *function = what->function ? what->function : "";

	if (!strncmp(function, "gl", 2) || !strncmp(function, "egl", 3))
		return NULL;
	if (cost_is_allocation(what))
		return "Allocate large blocks while loading, and hand out parts of them.";
	switch (bottleneck->topic) {
	case TOPIC_PASS:
		if (bottleneck->is_stutter || call_kind_is_shaded(what->kind))
			return NULL;
		if (strstr(function, "Render"))
			return "Use a smaller target or fewer samples, and DONT_CARE for what need "
			       "not be loaded or stored.";
		return strstr(function, "ClearAttachments")
			       ? "Clear with the pass's load operation, or not at all."
			       : "Copy, fill or build less, or only what has changed.";
	case TOPIC_UPLOAD:
		if (bottleneck->is_stutter)
			return "Upload while loading, in pieces over several frames, or on a queue "
			       "for transfers.";
		return "Upload only what has changed, in a smaller format; or let shaders read the "
		       "mapped memory.";
	case TOPIC_COMPILE:
		return "Create each pipeline while loading or on another thread, keep it, and save "
		       "a VkPipelineCache.";
	case TOPIC_SYNC:
		return advise_on_sync(function);
	case TOPIC_SMALL_DRAWS:
		return "Merge draws by instancing or indirect draws, record on several threads or "
		       "keep command buffers; and cull what is not seen.";
	case TOPIC_DRIVER:
		return advise_on_driver(function, bottleneck->sum.count);
	case TOPIC_SWAP:
		return "The window system copies the image or holds it back. Try a smaller window, "
		       "full screen, or " PRESENT_MODES ".";
	case TOPIC_VSYNC:
		return "Nothing needs mending. To measure the headroom, use " PRESENT_MODES ".";
	default:
		return NULL;
	}
}
