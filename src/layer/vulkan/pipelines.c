/* A pipeline is a shader to every view, named by a hash of its SPIR-V. */
#include <inttypes.h>
#include <stdio.h>

#include "layer/vulkan/commands.h"

/* Newer than Debian 12's headers. With it, a pipeline's own flags are ignored. */
#define TYPE_FLAGS_2 ((VkStructureType)1000470005)

struct flags_2 {
	VkBaseOutStructure head;
	uint64_t flags;
};

#define MOST_EXECUTABLES 16
#define MOST_STATISTICS 64

/* What the three kinds of create info have in common. */
struct recipe {
	uint64_t flags;
	const VkPipelineShaderStageCreateInfo *stages;
	uint32_t stage_count;
	const VkPipelineLibraryCreateInfoKHR *libraries;
};

static uint64_t
get_flags(const void *chain, VkPipelineCreateFlags own)
{
	const struct flags_2 *newer = vulkan_chain_find(chain, TYPE_FLAGS_2);

	return newer ? newer->flags : own;
}

/* Of the instructions: the header only says which compiler wrote them. */
static uint64_t
hash_code(const VkShaderModuleCreateInfo *info)
{
	uint64_t hash = 0;

	for (size_t i = 5; i < info->codeSize / sizeof(uint32_t); i++)
		hash = hash_u64(hash, info->pCode[i]);
	return hash;
}

VkResult
vulkan_hook_vkCreateShaderModule(unsigned int function, VkDevice handle,
				 const VkShaderModuleCreateInfo *info,
				 const VkAllocationCallbacks *allocator, VkShaderModule *out)
{
	struct vulkan_device *device = vulkan_device_get(handle);
	VkResult result = vulkan_call_vkCreateShaderModule(function, handle, info, allocator, out);

	if (result != VK_SUCCESS)
		return result;

	uint64_t start_ns = vulkan_overhead_begin(), hash = hash_code(info);
	pthread_mutex_lock(&device->lock);

	struct vulkan_object *module =
		vulkan_object_obtain(device, VULKAN_MODULE, VULKAN_KEY(*out));
	if (module)
		module->parent = hash;
	pthread_mutex_unlock(&device->lock);
	vulkan_overhead_end(start_ns);
	return result;
}

/* This and the next two need the lock. */
static uint64_t
hash_stage(struct vulkan_device *device, const VkPipelineShaderStageCreateInfo *stage)
{
	const struct vulkan_object *module =
		vulkan_object_find(device, VULKAN_MODULE, VULKAN_KEY(stage->module));
	const VkShaderModuleCreateInfo *code =
		vulkan_chain_find(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
	const VkPipelineShaderStageModuleIdentifierCreateInfoEXT *identifier = vulkan_chain_find(
		stage->pNext,
		VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT);
	const VkSpecializationInfo *constants = stage->pSpecializationInfo;
	uint64_t hash = module ? module->parent
			: code ? hash_code(code)
			: identifier
				? hash_bytes(0, identifier->pIdentifier, identifier->identifierSize)
				: 0;

	hash = hash_bytes(hash, stage->pName, strlen(stage->pName));
	for (uint32_t i = 0; constants && i < constants->mapEntryCount; i++) {
		const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];

		hash = hash_bytes(hash_u64(hash, entry->constantID),
				  (const char *)constants->pData + entry->offset, entry->size);
	}
	/* The low byte says which stage it is. */
	return hash << 8 | (uint8_t)__builtin_ctz(stage->stage);
}

static int
compare_stages(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (uint8_t)a != (uint8_t)b ? ORDER((uint8_t)a, (uint8_t)b) : ORDER(a, b);
}

/* One that is linked from libraries has the same as if it were made whole. */
static void
list_stages(struct vulkan_device *device, struct vulkan_object *pipeline,
	    const struct recipe *recipe)
{
	bool has_memory = array_reserve(&pipeline->parts, recipe->stage_count);

	pipeline->parts.count = 0;
	for (uint32_t i = 0; has_memory && i < recipe->stage_count; i++)
		pipeline->parts.items[pipeline->parts.count++] =
			hash_stage(device, &recipe->stages[i]);
	for (uint32_t i = 0; recipe->libraries && i < recipe->libraries->libraryCount; i++) {
		const struct vulkan_object *library = vulkan_object_find(
			device, VULKAN_PIPELINE, VULKAN_KEY(recipe->libraries->pLibraries[i]));

		if (has_memory && library && library->parts.count)
			has_memory = array_append(&pipeline->parts, library->parts.items,
						  library->parts.count);
	}
	if (capture_check_memory(has_memory ? pipeline : NULL))
		qsort(pipeline->parts.items, pipeline->parts.count, sizeof(uint64_t),
		      compare_stages);
}

/* Gives the pipeline's hash. */
static uint64_t
print_stages(FILE *text, const struct vulkan_object *pipeline)
{
	static const char *const names[] = {
		"vertex",
		"tessellation control",
		"tessellation evaluation",
		"geometry",
		"fragment",
		"compute",
		"task",
		"mesh",
	};
	uint64_t hash = 0;

	array_for_each(stage, &pipeline->parts) {
		fprintf(text, "// %s shader: SPIR-V %014" PRIx64 "\n",
			(uint8_t)*stage < ARRAY_SIZE(names) ? names[(uint8_t)*stage] : "ray",
			*stage >> 8);
		hash = hash_u64(hash, *stage);
	}
	return hash | 1;
}

static void
print_statistic(FILE *text, const VkPipelineExecutableStatisticKHR *statistic)
{
	fprintf(text, "//   %s: ", statistic->name);
	if (statistic->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR)
		fprintf(text, "%s\n", statistic->value.b32 ? "yes" : "no");
	else if (statistic->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR)
		fprintf(text, "%" PRId64 "\n", statistic->value.i64);
	else if (statistic->format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
		fprintf(text, "%" PRIu64 "\n", statistic->value.u64);
	else
		fprintf(text, "%g\n", statistic->value.f64);
}

static void
print_executable(FILE *text, const struct vulkan_device *device, VkPipeline pipeline,
		 uint32_t index)
{
	const VkPipelineExecutableInfoKHR info = { VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
						   NULL, pipeline, index };
	VkPipelineExecutableStatisticKHR *statistics = calloc(MOST_STATISTICS, sizeof(*statistics));
	uint32_t count = statistics ? MOST_STATISTICS : 0;

	for (uint32_t i = 0; i < count; i++)
		statistics[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
	if (count && VULKAN_NEXT(device, vkGetPipelineExecutableStatisticsKHR)(
			     device->handle, &info, &count, statistics) < 0)
		count = 0;
	for (uint32_t i = 0; i < count; i++)
		print_statistic(text, &statistics[i]);
	free(statistics);
}

static void
print_executables(FILE *text, const struct vulkan_device *device, VkPipeline pipeline)
{
	const VkPipelineInfoKHR info = { VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, NULL, pipeline };
	VkPipelineExecutablePropertiesKHR executables[MOST_EXECUTABLES];
	uint32_t count = MOST_EXECUTABLES;

	for (uint32_t i = 0; i < count; i++)
		executables[i] = (VkPipelineExecutablePropertiesKHR){
			VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR
		};
	if (VULKAN_NEXT(device, vkGetPipelineExecutablePropertiesKHR)(device->handle, &info, &count,
								      executables) < 0)
		return;
	for (uint32_t i = 0; i < count; i++) {
		fprintf(text, "\n// As the driver compiled it: %s\n", executables[i].name);
		print_executable(text, device, pipeline, i);
	}
}

/* What stands for its source lists its stages, and the driver's statistics. */
static void
describe(struct vulkan_device *device, VkPipeline handle, const struct recipe *recipe)
{
	char *source = NULL;
	size_t size_bytes = 0;
	FILE *text = handle ? capture_check_memory(open_memstream(&source, &size_bytes)) : NULL;

	if (!text)
		return;
	pthread_mutex_lock(&device->lock);

	struct vulkan_object *pipeline =
		vulkan_object_obtain(device, VULKAN_PIPELINE, VULKAN_KEY(handle));
	if (pipeline)
		list_stages(device, pipeline, recipe);
	pthread_mutex_unlock(&device->lock);

	bool is_whole = pipeline && !(recipe->flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR);
	uint64_t hash = is_whole ? print_stages(text, pipeline) : 0;
	if (is_whole && device->has_statistics &&
	    recipe->flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR)
		print_executables(text, device, handle);
	if (!fclose(text) && is_whole)
		capture_shader_describe(&pipeline->shader, hash, source, size_bytes);
	free(source);
}

/* A library that has no shaders may have any garbage for its stages. */
static struct recipe
read_graphics(const VkGraphicsPipelineCreateInfo *info)
{
	const VkGraphicsPipelineLibraryCreateInfoEXT *part = vulkan_chain_find(
		info->pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
	const VkPipelineLibraryCreateInfoKHR *libraries =
		vulkan_chain_find(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
	uint64_t flags = get_flags(info->pNext, info->flags);
	bool has_stages =
		part ? part->flags &
				(VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT |
				 VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT)
		     : !(libraries && libraries->libraryCount) &&
				!(flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR);

	return (struct recipe){ flags, info->pStages, has_stages ? info->stageCount : 0,
				libraries };
}

/*
 * Graphics and compute infos begin alike. A driver may have cached a pipeline only without
 * statistics, so one that must come from the cache is left alone.
 */
static void
ask_for_statistics(struct vulkan_scratch *scratch, VkComputePipelineCreateInfo *info)
{
	if (get_flags(info->pNext, info->flags) &
	    VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT)
		return;

	struct flags_2 *newer = vulkan_chain_edit(scratch, info, TYPE_FLAGS_2, sizeof(*newer));
	if (newer)
		newer->flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
	else if (!vulkan_chain_find(info->pNext, TYPE_FLAGS_2))
		info->flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
}

/* What the driver gets in the place of @infos. */
static const void *
prepare(const struct vulkan_device *device, struct vulkan_scratch *scratch, const void *infos,
	uint32_t count, size_t each_bytes)
{
	size_t size_bytes = count * each_bytes;
	char *copy = device->has_statistics
			     ? vulkan_scratch_copy(scratch, infos, size_bytes, size_bytes)
			     : NULL;

	for (size_t at = 0; copy && at < size_bytes; at += each_bytes)
		ask_for_statistics(scratch, (void *)(copy + at));
	return copy ? copy : infos;
}

VkResult
vulkan_hook_vkCreateGraphicsPipelines(unsigned int function, VkDevice handle, VkPipelineCache cache,
				      uint32_t count, const VkGraphicsPipelineCreateInfo *given,
				      const VkAllocationCallbacks *allocator, VkPipeline *out)
{
	struct vulkan_device *device = vulkan_device_get(handle);
	struct vulkan_scratch scratch = { 0 };
	const VkGraphicsPipelineCreateInfo *infos =
		prepare(device, &scratch, given, count, sizeof(*given));
	VkResult result = vulkan_call_vkCreateGraphicsPipelines(function, handle, cache, count,
								infos, allocator, out);
	uint64_t start_ns = vulkan_overhead_begin();

	for (uint32_t i = 0; result >= 0 && i < count; i++) {
		const struct recipe recipe = read_graphics(&infos[i]);

		describe(device, out[i], &recipe);
	}
	vulkan_scratch_release(&scratch);
	vulkan_overhead_end(start_ns);
	return result;
}

VkResult
vulkan_hook_vkCreateComputePipelines(unsigned int function, VkDevice handle, VkPipelineCache cache,
				     uint32_t count, const VkComputePipelineCreateInfo *given,
				     const VkAllocationCallbacks *allocator, VkPipeline *out)
{
	struct vulkan_device *device = vulkan_device_get(handle);
	struct vulkan_scratch scratch = { 0 };
	const VkComputePipelineCreateInfo *infos =
		prepare(device, &scratch, given, count, sizeof(*given));
	VkResult result = vulkan_call_vkCreateComputePipelines(function, handle, cache, count,
							       infos, allocator, out);
	uint64_t start_ns = vulkan_overhead_begin();

	for (uint32_t i = 0; result >= 0 && i < count; i++)
		describe(device, out[i],
			 &(struct recipe){ get_flags(infos[i].pNext, infos[i].flags),
					   &infos[i].stage, 1 });
	vulkan_scratch_release(&scratch);
	vulkan_overhead_end(start_ns);
	return result;
}

/* A deferred one has no handle yet, so its work has no shader. */
VkResult
vulkan_hook_vkCreateRayTracingPipelinesKHR(unsigned int function, VkDevice handle,
					   VkDeferredOperationKHR deferred, VkPipelineCache cache,
					   uint32_t count,
					   const VkRayTracingPipelineCreateInfoKHR *infos,
					   const VkAllocationCallbacks *allocator, VkPipeline *out)
{
	VkResult result = vulkan_call_vkCreateRayTracingPipelinesKHR(
		function, handle, deferred, cache, count, infos, allocator, out);

	for (uint32_t i = 0; result >= 0 && result != VK_OPERATION_DEFERRED_KHR && i < count; i++)
		describe(vulkan_device_get(handle), out[i],
			 &(struct recipe){ get_flags(infos[i].pNext, infos[i].flags),
					   infos[i].pStages, infos[i].stageCount,
					   infos[i].pLibraryInfo });
	return result;
}

void
vulkan_commands_forget_pipelines(struct vulkan_commands *commands)
{
	if (!commands->list)
		return;
	memset(commands->bound, 0, sizeof(commands->bound));
	commands->open_draws = NULL;
}

/* Each bind point has a part of the cache, so that none evicts what another has bound. */
static struct vulkan_pipeline *
look_up(struct vulkan_commands *commands, size_t point, VkPipeline handle)
{
	struct vulkan_device *device = commands->device;
	size_t at = point ? point - 1
			  : 2 + hash_u64(0, VULKAN_KEY(handle)) % (VULKAN_CACHED_PIPELINES - 2);
	struct vulkan_pipeline *cached = &commands->pipelines[at];

	if (cached->handle == handle)
		return cached;
	*cached = (struct vulkan_pipeline){ handle };
	pthread_mutex_lock(&device->lock);

	struct vulkan_object *pipeline =
		vulkan_object_find(device, VULKAN_PIPELINE, VULKAN_KEY(handle));
	if (pipeline)
		cached->subject = (struct vulkan_subject){
			pipeline->number, .id = capture_object_get_id(&pipeline->shader.object),
			.shader = pipeline->shader.hash
		};
	pthread_mutex_unlock(&device->lock);
	return cached;
}

void
vulkan_hook_vkCmdBindPipeline(unsigned int function, VkCommandBuffer handle,
			      VkPipelineBindPoint given, VkPipeline pipeline)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	size_t point = given == VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR ? 2 : given;

	if (commands->list && point < ARRAY_SIZE(commands->bound)) {
		commands->bound[point] = look_up(commands, point, pipeline);
		commands->open_draws = NULL;
	}
	vulkan_call_vkCmdBindPipeline(function, handle, given, pipeline);
}
