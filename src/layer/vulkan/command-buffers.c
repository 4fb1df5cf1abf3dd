/* The life of a command buffer, of its list and of its copy. */
#include "capture/detail.h"
#include "layer/vulkan/commands.h"

/* After this many copies in a row that were made in vain, none is made in case of reuse. */
#define MOST_WASTED 64

/* State goes to every later piece of a copy, so each costs time. */
#define FIRST_PIECES 16
#define MOST_PIECES 128

_Thread_local struct vulkan_last_commands vulkan_last_commands;
uint32_t vulkan_commands_generation;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static struct id_map all;

struct vulkan_commands *
vulkan_commands_look_up(VkCommandBuffer handle)
{
	pthread_rwlock_rdlock(&lock);

	struct vulkan_commands *commands = id_map_get_pointer(&all, (uintptr_t)handle);
	if (commands)
		vulkan_last_commands = (struct vulkan_last_commands){ handle, commands,
								      vulkan_commands_generation };
	pthread_rwlock_unlock(&lock);
	return commands ? commands : vulkan_device_get(handle)->untracked;
}

struct vulkan_list *
vulkan_list_create(struct vulkan_device *device)
{
	struct vulkan_list *list = capture_check_memory(calloc(1, sizeof(*list)));

	if (list)
		*list = (struct vulkan_list){ device, .references = 1 };
	return list;
}

void
vulkan_list_hold(struct vulkan_list *list)
{
	__atomic_add_fetch(&list->references, 1, __ATOMIC_RELAXED);
}

void
vulkan_list_send(struct vulkan_list *list)
{
	if (__atomic_exchange_n(&list->is_unsent, false, __ATOMIC_RELAXED))
		__atomic_sub_fetch(&list->device->unsent_count, 1, __ATOMIC_RELAXED);
}

void
vulkan_list_release(struct vulkan_list *list)
{
	if (!list || __atomic_sub_fetch(&list->references, 1, __ATOMIC_ACQ_REL))
		return;
	vulkan_list_send(list);
	vulkan_blocks_return(list->device, VULKAN_TIMESTAMPS, list->timestamps.blocks.items,
			     list->timestamps.blocks.count);
	vulkan_blocks_return(list->device, list->statistics_kind, list->statistics.blocks.items,
			     list->statistics.blocks.count);
	array_for_each(secondary, &list->secondaries)
		vulkan_list_release(*secondary);
	free(list->timestamps.blocks.items);
	free(list->statistics.blocks.items);
	free(list->secondaries.items);
	free(list->steps.items);
	free(list->names.items);
	free(list);
}

static void
discard_recording(struct vulkan_commands *commands)
{
	if (!commands->list)
		return;

	/* The program may give up a recording with labels open. */
	vulkan_thread_pop_labels(commands->label_count);

	uint32_t runs =
		commands->list->run_count + (commands->copy ? commands->copy->run_count : 0);
	commands->has_run_once = runs <= 1;
	if (runs > 1)
		__atomic_store_n(&commands->device->wasted_count, 0, __ATOMIC_RELAXED);
	else if (commands->may_be_reused)
		__atomic_add_fetch(&commands->device->wasted_count, 1, __ATOMIC_RELAXED);
	vulkan_list_release(commands->list);
	vulkan_list_release(commands->copy);
	commands->list = commands->copy = NULL;
	commands->open_draws = NULL;
}

static void
destroy_commands(void *data)
{
	struct vulkan_commands *commands = data;

	pthread_rwlock_wrlock(&lock);
	id_map_remove(&all, (uintptr_t)commands->handle);
	__atomic_add_fetch(&vulkan_commands_generation, 1, __ATOMIC_RELAXED);
	pthread_rwlock_unlock(&lock);
	discard_recording(commands);
	free(commands->pieces.items);
	free(commands->pipelines);
	free(commands);
}

static void
destroy_pool(void *data)
{
	struct vulkan_pool *pool = data;

	if (pool)
		id_map_destroy_all(&pool->buffers, destroy_commands);
	free(pool);
}

void
vulkan_pools_release(struct vulkan_device *device)
{
	id_map_destroy_all(&device->objects[VULKAN_POOL], destroy_pool);
}

VkResult
vulkan_hook_vkCreateCommandPool(unsigned int function, VkDevice handle,
				const VkCommandPoolCreateInfo *info,
				const VkAllocationCallbacks *allocator, VkCommandPool *out)
{
	struct vulkan_device *device = vulkan_device_get(handle);
	VkResult result = vulkan_call_vkCreateCommandPool(function, handle, info, allocator, out);

	if (result != VK_SUCCESS)
		return result;
	pthread_mutex_lock(&device->lock);

	struct vulkan_pool *pool = capture_check_memory(
		id_map_obtain(&device->objects[VULKAN_POOL], VULKAN_KEY(*out), sizeof(*pool)));
	if (pool)
		*pool = (struct vulkan_pool){ *out, info->flags, info->queueFamilyIndex };
	pthread_mutex_unlock(&device->lock);
	return result;
}

static struct vulkan_pool *
find_pool(struct vulkan_device *device, VkCommandPool handle, bool removes)
{
	pthread_mutex_lock(&device->lock);

	struct vulkan_pool *pool =
		id_map_get_pointer(&device->objects[VULKAN_POOL], VULKAN_KEY(handle));
	if (removes)
		id_map_remove(&device->objects[VULKAN_POOL], VULKAN_KEY(handle));
	pthread_mutex_unlock(&device->lock);
	return pool;
}

void
vulkan_hook_vkDestroyCommandPool(unsigned int function, VkDevice device, VkCommandPool pool,
				 const VkAllocationCallbacks *allocator)
{
	destroy_pool(find_pool(vulkan_device_get(device), pool, true));
	vulkan_call_vkDestroyCommandPool(function, device, pool, allocator);
}

static void
add_commands(struct vulkan_device *device, struct vulkan_pool *pool, VkCommandBuffer handle,
	     VkCommandBufferLevel level)
{
	struct vulkan_commands *commands = capture_check_memory(
		id_map_obtain(&pool->buffers, (uintptr_t)handle, sizeof(*commands)));

	if (!commands)
		return;
	*commands = (struct vulkan_commands){ device, handle, pool,
					      level == VK_COMMAND_BUFFER_LEVEL_SECONDARY };
	pthread_rwlock_wrlock(&lock);
	capture_check_memory(id_map_set(&all, (uintptr_t)handle, (uintptr_t)commands) ? commands
										      : NULL);
	pthread_rwlock_unlock(&lock);
}

VkResult
vulkan_hook_vkAllocateCommandBuffers(unsigned int function, VkDevice handle,
				     const VkCommandBufferAllocateInfo *info, VkCommandBuffer *out)
{
	struct vulkan_device *device = vulkan_device_get(handle);
	struct vulkan_pool *pool = find_pool(device, info->commandPool, false);
	VkResult result = vulkan_call_vkAllocateCommandBuffers(function, handle, info, out);

	for (uint32_t i = 0; result == VK_SUCCESS && pool && i < info->commandBufferCount; i++)
		add_commands(device, pool, out[i], info->level);
	return result;
}

void
vulkan_hook_vkFreeCommandBuffers(unsigned int function, VkDevice handle, VkCommandPool pool,
				 uint32_t count, const VkCommandBuffer *buffers)
{
	for (uint32_t i = 0; i < count; i++) {
		struct vulkan_commands *commands =
			buffers[i] ? vulkan_commands_get(buffers[i]) : NULL;

		if (!commands || !commands->pool)
			continue;
		if (commands->pieces.count)
			VULKAN_NEXT(commands->device, vkFreeCommandBuffers)
		(handle, pool, (uint32_t)commands->pieces.count, commands->pieces.items);
		id_map_remove(&commands->pool->buffers, (uintptr_t)buffers[i]);
		destroy_commands(commands);
	}
	vulkan_call_vkFreeCommandBuffers(function, handle, pool, count, buffers);
}

static const VkQueueFamilyProperties *
get_family(const struct vulkan_commands *commands)
{
	static const VkQueueFamilyProperties unknown;
	const struct vulkan_device *device = commands->device;

	return commands->pool->family < device->families.count
		       ? &device->families.items[commands->pool->family]
		       : &unknown;
}

/* The CPU could not tell when to reset the queries of a buffer that runs again. */
static bool
can_query(const struct vulkan_commands *commands)
{
	const VkQueueFamilyProperties *family = get_family(commands);

	return (vulkan_family_runs_shaders(family) ||
		(family->queueFlags & VK_QUEUE_TRANSFER_BIT && commands->runs_once &&
		 commands->device->has_host_reset)) &&
	       !(commands->pool->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) &&
	       !commands->device->is_several;
}

static enum pq_call_gap
find_gap(const struct vulkan_commands *commands)
{
	if (!capture_options.wants_gpu)
		return PQ_GAP_NOT_ASKED;
	if (!can_query(commands) || !get_family(commands)->timestampValidBits)
		return PQ_GAP_UNTIMED_QUEUE;
	return capture_get_mode() >= CAPTURE_LIGHT_FRAME || commands->may_be_reused
		       ? PQ_GAP_NONE
		       : PQ_GAP_RECORDED_EARLIER;
}

/* They come from the program's pool, which this thread may use, and go with that. */
static bool
begin_piece(struct vulkan_commands *commands, uint32_t index, const VkCommandBufferBeginInfo *info)
{
	const struct vulkan_device *device = commands->device;
	const VkCommandBufferAllocateInfo wanted = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						     NULL, commands->pool->handle,
						     commands->is_secondary
							     ? VK_COMMAND_BUFFER_LEVEL_SECONDARY
							     : VK_COMMAND_BUFFER_LEVEL_PRIMARY,
						     1 };

	if (index == commands->pieces.count) {
		if (!array_reserve(&commands->pieces, 1) ||
		    VULKAN_NEXT(device, vkAllocateCommandBuffers)(device->handle, &wanted,
								  &commands->pieces.items[index]))
			return false;
		device->set_loader_data(device->handle,
					commands->pieces.items[commands->pieces.count++]);
	} else if (commands->pool->flags & VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT) {
		VULKAN_NEXT(device, vkResetCommandBuffer)(commands->pieces.items[index], 0);
	}
	return !VULKAN_NEXT(device, vkBeginCommandBuffer)(commands->pieces.items[index], info);
}

static void
begin_copy(struct vulkan_commands *commands, const VkCommandBufferBeginInfo *info, uint32_t count)
{
	struct vulkan_device *device = commands->device;
	bool draws = get_family(commands)->queueFlags & VK_QUEUE_GRAPHICS_BIT;

	if (device->counter_source != VULKAN_FROM_OA || commands->is_secondary || !draws)
		count = 1;
	while (commands->piece_count < count && begin_piece(commands, commands->piece_count, info))
		commands->piece_count++;
	if (!commands->piece_count || !(commands->copy = vulkan_list_create(device)))
		return;
	*commands->copy = *commands->list;
	commands->copy->is_copy = true;
	commands->copy->is_untimed = false;
	commands->copy->can_count = device->can_count;
	commands->copy->statistics_kind = draws ? VULKAN_STATISTICS : VULKAN_COMPUTE_STATISTICS;
	if (capture_options.is_light && !commands->may_be_reused && !commands->is_secondary) {
		commands->copy->is_unsent = true;
		__atomic_add_fetch(&device->unsent_count, 1, __ATOMIC_RELAXED);
	}
}

static bool
wants_copy(const struct vulkan_commands *commands)
{
	const struct vulkan_device *device = commands->device;
	enum capture_mode mode = capture_get_mode();

	return can_query(commands) && (capture_options.wants_gpu || device->counter_source) &&
	       !__atomic_load_n(&device->has_unseen_commands, __ATOMIC_RELAXED) &&
	       (commands->may_be_reused || mode == CAPTURE_FULL_FRAME ||
		(mode == CAPTURE_DETAILED_FRAME && !capture_detail_is_prolonged()));
}

static void
inherit(struct vulkan_commands *commands, const VkCommandBufferBeginInfo *info)
{
	/* It may run twice in one primary, with no place to reset queries in between. */
	commands->list->is_untimed = commands->list->is_simultaneous;
	commands->open_count = info->pInheritanceInfo->pipelineStatistics != 0;
	commands->is_in_pass = info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT;
	if (commands->is_in_pass)
		commands->view_count =
			vulkan_pass_count_views(commands->device, info->pInheritanceInfo);
}

static void
begin_recording(struct vulkan_commands *commands, const VkCommandBufferBeginInfo *info)
{
	struct vulkan_device *device = commands->device;
	size_t cache_bytes = VULKAN_CACHED_PIPELINES * sizeof(*commands->pipelines);
	uint32_t piece_count = commands->wanted_pieces
				       ? MIN(commands->wanted_pieces + 2, MOST_PIECES)
				       : FIRST_PIECES;
	bool runs_once = info->flags & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;

	discard_recording(commands);
	*commands = (struct vulkan_commands){
		device,
		commands->handle,
		commands->pool,
		commands->is_secondary,
		.pieces = commands->pieces,
		.pipelines = commands->pipelines ? commands->pipelines : malloc(cache_bytes),
		.runs_once = runs_once,
		.may_be_reused =
			!runs_once && !commands->has_run_once &&
			__atomic_load_n(&device->wasted_count, __ATOMIC_RELAXED) < MOST_WASTED,
		.view_count = 1,
	};
	commands->list =
		capture_check_memory(commands->pipelines) ? vulkan_list_create(device) : NULL;
	if (!commands->pipelines || !commands->list)
		return;
	memset(commands->pipelines, 0, cache_bytes);
	commands->list->gap = find_gap(commands);
	commands->list->is_host_read = !vulkan_family_runs_shaders(get_family(commands));
	commands->list->is_simultaneous =
		info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
	commands->list->must_cut = !commands->is_secondary;
	commands->budget = commands->may_be_reused && !commands->is_secondary
				   ? &commands->own_budget
				   : &device->budget;
	vulkan_budget_renew(commands->budget, device);
	if (commands->is_secondary)
		inherit(commands, info);
	if (wants_copy(commands))
		begin_copy(commands, info, piece_count);
}

VkResult
vulkan_hook_vkBeginCommandBuffer(unsigned int function, VkCommandBuffer handle,
				 const VkCommandBufferBeginInfo *info)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	VkResult result = vulkan_call_vkBeginCommandBuffer(function, handle, info);
	uint64_t start_ns = vulkan_overhead_begin();

	if (result == VK_SUCCESS && commands->pool)
		begin_recording(commands, info);
	vulkan_overhead_end(start_ns);
	return result;
}

VkResult
vulkan_hook_vkEndCommandBuffer(unsigned int function, VkCommandBuffer handle)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);

	if (commands->list && !commands->is_secondary)
		vulkan_work_close(commands);
	commands->open_draws = NULL;

	uint64_t start_ns = commands->copy ? vulkan_overhead_begin() : 0;
	for (uint32_t i = 0; commands->copy && i < commands->piece_count; i++)
		commands->copy->is_spoilt |= VULKAN_NEXT(commands->device, vkEndCommandBuffer)(
						     commands->pieces.items[i]) != VK_SUCCESS;
	vulkan_overhead_end(start_ns);
	vulkan_thread_pop_labels(commands->label_count);
	commands->label_count = 0;

	VkResult result = vulkan_call_vkEndCommandBuffer(function, handle);
	struct capture_thread *thread = capture_this_thread;

	/* A worker may make no call for a long time. */
	if (thread && !thread->has_swapped && !thread->is_inside)
		capture_sums_write(thread);
	return result;
}

/* Whether it lasts beyond a pass, so that later pieces need it. */
static bool
sets_state(const char *function)
{
	static const char *const exceptions[] = { "SetEvent", "SetCheckpoint", "SetPerformance",
						  "SetRendering" };
	const char *name = function + strlen("vkCmd");

	if (strncmp(name, "Set", 3) != 0)
		return strncmp(name, "Bind", 4) == 0 || strncmp(name, "Push", 4) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++) {
		if (strncmp(name, exceptions[i], strlen(exceptions[i])) == 0)
			return false;
	}
	return true;
}

bool
vulkan_mirror_next(const struct vulkan_commands *commands, const struct vulkan_function *function,
		   struct vulkan_mirror *mirror)
{
	uint32_t piece = commands->piece + mirror->count++;

	if (mirror->count == 1) {
		mirror->start_ns = vulkan_overhead_begin();
	} else if (piece == commands->piece_count ||
		   (mirror->count == 2 && !sets_state(function->name))) {
		vulkan_overhead_end(mirror->start_ns);
		return false;
	}
	mirror->handle = commands->pieces.items[piece];
	return true;
}

static bool
add_secondary(struct vulkan_list *list, struct vulkan_list *secondary)
{
	if (!array_reserve(&list->secondaries, 1) ||
	    !array_push(&list->steps,
			(struct vulkan_step){ VULKAN_STEP_SECONDARY, .secondary = secondary }))
		return capture_check_memory(NULL);
	list->secondaries.items[list->secondaries.count++] = secondary;
	vulkan_list_hold(secondary);
	return true;
}

static bool
runs(const struct vulkan_list *list, const struct vulkan_list *secondary)
{
	array_for_each(each, &list->secondaries) {
		if (*each == secondary || runs(*each, secondary))
			return true;
	}
	return false;
}

/*
 * The program's own secondaries will not do: in a second primary, they would make the first
 * invalid. Their copies go in one call too, since a driver has some work for each call.
 */
static void
mirror_secondaries(struct vulkan_commands *commands, uint32_t count, const VkCommandBuffer *buffers)
{
	PFN_vkCmdExecuteCommands execute = VULKAN_NEXT(commands->device, vkCmdExecuteCommands);
	VkCommandBuffer *copies = calloc(count, sizeof(VkCommandBuffer));
	struct vulkan_list *copy = commands->copy;

	copy->is_spoilt |= !copies;
	for (uint32_t i = 0; i < count && !copy->is_spoilt; i++) {
		const struct vulkan_commands *secondary = vulkan_commands_get(buffers[i]);

		copy->is_spoilt =
			!secondary->copy || secondary->copy->is_spoilt ||
			(secondary->copy->is_simultaneous && runs(copy, secondary->copy)) ||
			!add_secondary(copy, secondary->copy);
		if (copies && !copy->is_spoilt)
			copies[i] = secondary->pieces.items[0];
	}
	if (copy->is_spoilt)
		vulkan_list_send(copy);
	else
		execute(commands->pieces.items[commands->piece], count, copies);
	free(copies);
}

void
vulkan_hook_vkCmdExecuteCommands(unsigned int function, VkCommandBuffer handle, uint32_t count,
				 const VkCommandBuffer *buffers)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);

	if (commands->list)
		vulkan_work_hand_over(commands);
	vulkan_call_vkCmdExecuteCommands(function, handle, count, buffers);
	if (!commands->list)
		return;

	uint64_t start_ns = vulkan_overhead_begin();
	for (uint32_t i = 0; i < count; i++) {
		const struct vulkan_commands *secondary = vulkan_commands_get(buffers[i]);

		if (secondary->list)
			add_secondary(commands->list, secondary->list);
		if (!commands->is_in_pass)
			commands->is_closed = secondary->is_closed;
	}
	if (commands->copy)
		mirror_secondaries(commands, count, buffers);
	vulkan_work_take_back(commands);
	vulkan_overhead_end(start_ns);
}
