/* Instances, devices and their objects, and what happens around each Vulkan call. */
#pragma once

#include "capture/call.h"
#include "perfquery/recording/vulkan-records.h"
#include "util/array.h"
#include "vulkan-functions.h"

/* Its functions' numbers come after GL's. */
#define VULKAN_FIRST_FUNCTION 4096

/* VK_EXT_frame_boundary, which is newer than Debian 12's headers. */
#define VULKAN_BOUNDARY_EXTENSION "VK_EXT_frame_boundary"
#define VULKAN_TYPE_BOUNDARY_FEATURES ((VkStructureType)1000375000)
#define VULKAN_TYPE_BOUNDARY ((VkStructureType)1000375001)
#define VULKAN_BOUNDARY_FRAME_END 1u

/* Its features and a boundary both begin like this. */
struct vulkan_boundary {
	VkBaseOutStructure head;
	uint32_t flags;
};

enum vulkan_work {
	VULKAN_NO_WORK,
	VULKAN_DRAW, /* these three have a pipeline */
	VULKAN_DISPATCH,
	VULKAN_RAYS,
	VULKAN_BEGIN_PASS,
	VULKAN_END_PASS,
	VULKAN_CLEAR, /* inside a pass */
	VULKAN_BARRIER,
	VULKAN_TRANSFER,
};

struct vulkan_function {
	const char *name;
	PFN_vkVoidFunction wrapper;
	uint8_t kind; /* enum pq_call_kind, of the call */
	uint8_t work; /* enum vulkan_work */
	bool is_of_device;
	uint16_t executed; /* the entry that stands for its work on the GPU */
};

/* The wrappers are sorted by name, and come first. */
extern const struct vulkan_function vulkan_functions[VULKAN_FUNCTION_COUNT];

/* The function of the layer below, or of the driver. */
#define VULKAN_NEXT(owner, name) ((PFN_##name)(owner)->next[VULKAN_##name])

/* The same, for one that a later version has made of a KHR extension's. */
#define VULKAN_NEXT_OR_KHR(owner, name)                                                            \
	((PFN_##name)((owner)->next[VULKAN_##name##KHR] ? (owner)->next[VULKAN_##name##KHR]        \
							: (owner)->next[VULKAN_##name]))

/* Handles that are not dispatchable are pointers or integers, by the machine's width. */
#define VULKAN_KEY(handle) ((uint64_t)(handle))

/* What instances and devices begin with. They are listed for good, and used again. */
struct vulkan_dispatch {
	struct vulkan_dispatch *next_listed;
	void *key; /* the loader's, which all their dispatchable objects have; NULL once free */
	bool is_passed; /* to the layer below, unseen: it is a GL driver's, or nothing is recorded
			 */
};

struct vulkan_instance {
	struct vulkan_dispatch dispatch;
	VkInstance handle;
	PFN_vkGetInstanceProcAddr get_next;
	PFN_vkGetInstanceProcAddr get_next_physical;
	PFN_vkVoidFunction next[VULKAN_WRAPPER_COUNT];
};

enum vulkan_object_type {
	VULKAN_IMAGE,
	VULKAN_VIEW,
	VULKAN_BUFFER,
	VULKAN_MEMORY, /* only what has been mapped */
	VULKAN_FRAMEBUFFER,
	VULKAN_RENDER_PASS,
	VULKAN_SWAPCHAIN,
	VULKAN_MODULE,
	VULKAN_PIPELINE,
	VULKAN_POOL, /* the last: a struct vulkan_pool, unlike the others */
	VULKAN_OBJECT_TYPE_COUNT,
};

struct vulkan_object {
	struct capture_shader shader; /* only a pipeline has a hash */
	uint32_t number;	      /* from 1, among the process's objects of its type */
	VkFormat format;
	/* A view's image, a buffer's memory, an image's swapchain, that one's surface, or a
	 * module's hash. */
	uint64_t parent;
	/* A framebuffer's views, a render pass's view masks, or the hashes of a pipeline's stages.
	 */
	ARRAY_OF(uint64_t) parts;
};

enum vulkan_query_kind {
	VULKAN_TIMESTAMPS,
	VULKAN_STATISTICS,
	VULKAN_COMPUTE_STATISTICS, /* for a queue that cannot draw */
	VULKAN_QUERY_KIND_COUNT,
};

#define VULKAN_BLOCK_QUERIES 32

struct vulkan_block {
	VkQueryPool pool;
	uint32_t first;
	uint32_t used;	  /* from the first on */
	uint32_t skipped; /* a bit for each of those that is only there for a further view */
};

/* What recording threads may spend on queries, in one frame or in one command buffer. */
struct vulkan_budget {
	uint32_t frame; /* plus one */
	uint32_t renewed_ms;
	uint32_t passes, transfers;		/* spent */
	uint32_t changes, first_cut, cut_count; /* as in struct capture_runs */
	uint32_t singles, counted, detailed_cuts;
};

enum vulkan_counter_source {
	VULKAN_NO_COUNTERS,
	VULKAN_FROM_STATISTICS,
	VULKAN_FROM_OA,
};

struct vulkan_device {
	struct vulkan_dispatch dispatch;
	VkDevice handle;
	VkPhysicalDevice physical;
	struct vulkan_instance *instance;
	PFN_vkGetDeviceProcAddr get_next;
	VkResult (*set_loader_data)(VkDevice device, void *object);
	PFN_vkVoidFunction next[VULKAN_WRAPPER_COUNT];
	PFN_vkVoidFunction next_newer[VULKAN_MAX_NEWER];

	uint32_t group;
	uint32_t result_flags;
	double tick_ns;
	ARRAY_OF(VkQueueFamilyProperties) families;
	bool is_software, is_intel;
	bool has_clock;	     /* that can be read beside the CPU's */
	bool has_statistics; /* of pipelines, as the driver has compiled them */
	bool has_boundaries; /* below us; if not, they go no further */
	bool has_host_reset; /* of queries */

	bool is_several; /* GPUs, whose clocks differ */
	bool is_lost;
	bool can_count;		  /* with pipeline statistics */
	bool has_sampler;	  /* on one of its queues */
	bool has_unseen_commands; /* so a buffer cannot be copied */
	enum vulkan_counter_source counter_source;
	struct vulkan_commands *untracked; /* stands in for a command buffer if memory ran out */

	/* Any thread's, with relaxed atomics. */
	struct vulkan_budget budget;
	uint32_t last_draws;   /* in a frame */
	uint32_t wasted_count; /* of copies in a row, made for command buffers that ran only once */
	uint32_t unsent_count; /* of copies that this detailed frame has made */
	uint32_t detail_count; /* of submissions with copies, whose results are not in */
	struct vulkan_queue *queues;

	pthread_mutex_t lock; /* for the rest */
	struct id_map objects[VULKAN_OBJECT_TYPE_COUNT];
	ARRAY_OF(VkQueryPool) query_pools;
	ARRAY_OF(struct vulkan_block) free_blocks[VULKAN_QUERY_KIND_COUNT];
};

/* instance.c */
extern struct vulkan_dispatch *vulkan_instances, *vulkan_devices;

static inline void *
vulkan_dispatch_find(struct vulkan_dispatch *const *list, const void *handle)
{
	struct vulkan_dispatch *each = __atomic_load_n(list, __ATOMIC_ACQUIRE);

	while (each && __atomic_load_n(&each->key, __ATOMIC_ACQUIRE) != *(void *const *)handle)
		each = each->next_listed;
	return each;
}

/* From any of their dispatchable handles. */
static inline struct vulkan_instance *
vulkan_instance_get(const void *handle)
{
	return vulkan_dispatch_find(&vulkan_instances, handle);
}

static inline struct vulkan_device *
vulkan_device_get(const void *handle)
{
	return vulkan_dispatch_find(&vulkan_devices, handle);
}

/* A zeroed one that no handle finds yet; NULL if memory ran out. */
void *
vulkan_dispatch_take(struct vulkan_dispatch **list, size_t size_bytes);

/* With NULL it is free again. */
void
vulkan_dispatch_assign(struct vulkan_dispatch *dispatch, const void *handle);

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
vulkan_get_device_function(VkDevice handle, const char *name);

/* newer.c. For commands that the registry lacks. */
extern struct vulkan_function vulkan_newer_functions[VULKAN_MAX_NEWER];
extern const PFN_vkVoidFunction vulkan_newer_wrappers[VULKAN_MAX_NEWER];

PFN_vkVoidFunction
vulkan_wrap_newer(struct vulkan_device *device, const char *name, PFN_vkVoidFunction next);

/* device.c. After each call that can lose the device. */
void
vulkan_device_follow(const void *handle, unsigned int function, VkResult result);

void
vulkan_device_note_loss(struct vulkan_device *device, const char *witness);

/* Whether its queues can reset queries and save their results. For others, the CPU must. */
static inline bool
vulkan_family_runs_shaders(const VkQueueFamilyProperties *family)
{
	return family->queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT);
}

/* For a device or a queue. */
uint32_t
vulkan_take_context_id(void);

/* chain.c */
const void *
vulkan_chain_find(const void *chain, VkStructureType type);

/* Memory for copies of a program's structs. A zeroed one is empty. */
struct vulkan_scratch {
	ARRAY_OF(void *) blocks;
};

/* Zeroed where @from is NULL or shorter. NULL if memory ran out. */
void *
vulkan_scratch_copy(struct vulkan_scratch *scratch, const void *from, size_t from_bytes,
		    size_t size_bytes);
void
vulkan_scratch_release(struct vulkan_scratch *scratch);

/*
 * These change the chain of @head, which is ours, by copying the structs up to the one of @type.
 * They fail if one of unknown size is in the way. The first is true if none of @type is left.
 */
bool
vulkan_chain_drop(struct vulkan_scratch *scratch, void *head, VkStructureType type);

/* Gives that one's copy, or NULL. */
void *
vulkan_chain_edit(struct vulkan_scratch *scratch, void *head, VkStructureType type,
		  size_t size_bytes);

/* Generated. 0 for one that is not known. */
size_t
vulkan_get_struct_size(VkStructureType type);

struct vulkan_texel_block {
	uint32_t size_bytes, extent[3];
};

struct vulkan_texel_block
vulkan_get_texel_block(VkFormat format);

/* call.c. These go around a call of the driver's, and leave errno alone. */
void
vulkan_call_enter_timed(struct capture_call *call, unsigned int function);
void
vulkan_call_leave_timed(struct capture_call *call);

static inline void
vulkan_call_enter(struct capture_call *call, unsigned int function)
{
	call->thread = NULL;
	if (!capture_call_skip(VULKAN_FIRST_FUNCTION + function))
		vulkan_call_enter_timed(call, function);
}

static inline void
vulkan_call_leave(struct capture_call *call)
{
	if (call->thread)
		vulkan_call_leave_timed(call);
}

/* The same in steps, between which the time is ours. The call has no thread if it passes through.
 */
void
vulkan_call_admit(struct capture_call *call, unsigned int function);
void
vulkan_call_start(struct capture_call *call);
void
vulkan_call_stop(struct capture_call *call);
void
vulkan_call_finish(struct capture_call *call);

bool
vulkan_is_selected(unsigned int function);

/* The time from the first to the second, which gets what that gave, is ours. */
uint64_t
vulkan_overhead_begin(void);
void
vulkan_overhead_end(uint64_t start_ns);

/* The labels around what the thread records. */
void
vulkan_thread_push_label(const char *name);
void
vulkan_thread_pop_labels(uint32_t count);

/* objects.c. All need the device's lock, and give NULL for a null handle or a lack of memory. */
struct vulkan_object *
vulkan_object_find(struct vulkan_device *device, enum vulkan_object_type type, uint64_t key);
struct vulkan_object *
vulkan_object_obtain(struct vulkan_device *device, enum vulkan_object_type type, uint64_t key);

/* These take the lock. */
void
vulkan_object_remove(struct vulkan_device *device, enum vulkan_object_type type, uint64_t key);
void
vulkan_objects_release(struct vulkan_device *device);
void
vulkan_memory_note_mapped(VkDevice device, VkDeviceMemory memory);

/* queries.c. False if there is none to be had. */
bool
vulkan_block_take(struct vulkan_device *device, enum vulkan_query_kind kind,
		  struct vulkan_block *block);
void
vulkan_blocks_return(struct vulkan_device *device, enum vulkan_query_kind kind,
		     const struct vulkan_block *blocks, size_t count);
void
vulkan_queries_release(struct vulkan_device *device);

/* How many 64-bit numbers a query gives. */
static inline uint32_t
vulkan_query_get_length(enum vulkan_query_kind kind)
{
	return kind == VULKAN_STATISTICS ? 11 : 1;
}
