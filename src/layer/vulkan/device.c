/* Devices: what we enable beyond the program's wishes, their loss, and their end. */
#include <stdio.h>
#include <vulkan/vk_layer.h>

#include "capture/cpu-time.h"
#include "layer/layer.h"
#include "layer/vulkan/queue.h"
#include "perfquery/gl/functions.h"

#define INTEL_VENDOR 0x8086

/* What the device is created with. */
struct request {
	struct vulkan_device *device;
	struct vulkan_scratch scratch;
	VkDeviceCreateInfo info;
	VkExtensionProperties *offered;
	uint32_t offered_count;
	VkPhysicalDeviceFeatures features;
	VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables;
	VkPhysicalDeviceHostQueryResetFeatures host_reset;
};

static uint32_t device_process; /* a forked child must leave its parent's devices alone */

/* GL's contexts count from 1. */
uint32_t
vulkan_take_context_id(void)
{
	static uint32_t last_id = 1000;

	return __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
}

static VkLayerDeviceCreateInfo *
find_loader_info(const VkDeviceCreateInfo *info, VkLayerFunction function)
{
	VkLayerDeviceCreateInfo *each = (void *)info->pNext;

	while (each && (each->sType != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO ||
			each->function != function))
		each = (void *)each->pNext;
	return each;
}

static bool
is_enabled(const VkDeviceCreateInfo *info, const char *name)
{
	for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
		if (strcmp(info->ppEnabledExtensionNames[i], name) == 0)
			return true;
	}
	return false;
}

static bool
is_offered(const struct request *request, const char *name)
{
	for (uint32_t i = 0; request->offered && i < request->offered_count; i++) {
		if (strcmp(request->offered[i].extensionName, name) == 0)
			return true;
	}
	return false;
}

static bool
enable(struct request *request, const char *name)
{
	VkDeviceCreateInfo *info = &request->info;
	size_t size_bytes = info->enabledExtensionCount * sizeof(name);

	if (is_enabled(info, name))
		return true;

	const char **names =
		is_offered(request, name)
			? vulkan_scratch_copy(&request->scratch, info->ppEnabledExtensionNames,
					      size_bytes, size_bytes + sizeof(name))
			: NULL;
	if (!names)
		return false;
	names[info->enabledExtensionCount++] = name;
	info->ppEnabledExtensionNames = names;
	return true;
}

static void
list_extensions(struct request *request)
{
	const struct vulkan_device *device = request->device;
	PFN_vkEnumerateDeviceExtensionProperties list =
		VULKAN_NEXT(device->instance, vkEnumerateDeviceExtensionProperties);
	uint32_t count = 0;

	list(device->physical, NULL, &count, NULL);
	request->offered =
		vulkan_scratch_copy(&request->scratch, NULL, 0, count * sizeof(*request->offered));
	if (request->offered && list(device->physical, NULL, &count, request->offered) >= 0)
		request->offered_count = count;
}

static bool
enable_clock(struct request *request)
{
	const struct vulkan_device *device = request->device;
	PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list =
		VULKAN_NEXT(device->instance, vkGetPhysicalDeviceCalibrateableTimeDomainsEXT);
	VkTimeDomainEXT domains[8];
	uint32_t count = ARRAY_SIZE(domains), found = 0;

	if (!list || !is_offered(request, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME) ||
	    list(device->physical, &count, domains) < 0)
		return false;
	for (uint32_t i = 0; i < count; i++)
		found += domains[i] == VK_TIME_DOMAIN_DEVICE_EXT ||
			 domains[i] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
	return found == 2 && enable(request, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);
}

static bool
enable_executables(struct request *request)
{
	const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR *programs = vulkan_chain_find(
		request->info.pNext,
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);

	if ((programs && !programs->pipelineExecutableInfo) ||
	    !enable(request, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME))
		return false;
	if (programs)
		return true;
	request->executables = (VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR){
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
		(void *)request->info.pNext, VK_TRUE
	};
	request->info.pNext = &request->executables;
	return true;
}

static bool
has_copy_queue(const struct request *request)
{
	const struct vulkan_device *device = request->device;

	for (uint32_t i = 0; i < request->info.queueCreateInfoCount; i++) {
		uint32_t family = request->info.pQueueCreateInfos[i].queueFamilyIndex;

		if (family < device->families.count &&
		    !vulkan_family_runs_shaders(&device->families.items[family]))
			return true;
	}
	return false;
}

/* The feature is in two structs, of which a chain may have only one. */
static bool
enable_host_reset(struct request *request)
{
	const VkStructureType of_all = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
	const VkStructureType type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES;
	VkDeviceCreateInfo *info = &request->info;

	if (!has_copy_queue(request) || !enable(request, VK_EXT_HOST_QUERY_RESET_EXTENSION_NAME))
		return false;
	if (vulkan_chain_find(info->pNext, of_all)) {
		VkPhysicalDeviceVulkan12Features *all =
			vulkan_chain_edit(&request->scratch, info, of_all, sizeof(*all));

		if (all)
			all->hostQueryReset = VK_TRUE;
		return all;
	}
	if (!vulkan_chain_find(info->pNext, type)) {
		request->host_reset =
			(VkPhysicalDeviceHostQueryResetFeatures){ type, (void *)info->pNext };
		info->pNext = &request->host_reset;
	}

	VkPhysicalDeviceHostQueryResetFeatures *one =
		vulkan_chain_edit(&request->scratch, info, type, sizeof(*one));
	if (one)
		one->hostQueryReset = VK_TRUE;
	return one;
}

static bool
enable_statistics(struct request *request)
{
	const struct vulkan_device *device = request->device;
	const VkStructureType type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
	const VkPhysicalDeviceFeatures2 *programs = vulkan_chain_find(request->info.pNext, type);
	VkPhysicalDeviceFeatures offered;

	VULKAN_NEXT(device->instance, vkGetPhysicalDeviceFeatures)(device->physical, &offered);
	if (!offered.pipelineStatisticsQuery ||
	    (programs && programs->features.pipelineStatisticsQuery))
		return offered.pipelineStatisticsQuery;
	if (programs) {
		if (!vulkan_chain_drop(&request->scratch, &request->info, type))
			return false;
		request->features = programs->features;
	} else if (request->info.pEnabledFeatures) {
		request->features = *request->info.pEnabledFeatures;
	}
	request->features.pipelineStatisticsQuery = VK_TRUE;
	request->info.pEnabledFeatures = &request->features;
	return true;
}

static enum vulkan_counter_source
choose_counters(struct request *request)
{
	if (!capture_options.set_names)
		return VULKAN_NO_COUNTERS;
	if (request->device->is_intel && !capture_wants(CAPTURE_PORTABLE))
		return VULKAN_FROM_OA;
	if (!capture_wants(CAPTURE_PORTABLE | CAPTURE_MAY_FALL_BACK)) {
		layer_log("draws have no counters: this driver offers no set %s",
			  capture_options.set_names);
		return VULKAN_NO_COUNTERS;
	}
	request->device->can_count = enable_statistics(request);
	return VULKAN_FROM_STATISTICS;
}

static void
read_families(struct vulkan_device *device)
{
	PFN_vkGetPhysicalDeviceQueueFamilyProperties list =
		VULKAN_NEXT(device->instance, vkGetPhysicalDeviceQueueFamilyProperties);
	uint32_t count = 0;

	list(device->physical, &count, NULL);
	if (!array_reserve(&device->families, count))
		return;
	list(device->physical, &count, device->families.items);
	device->families.count = count;
}

static void
announce(const struct vulkan_device *device, const VkPhysicalDeviceProperties *properties,
	 const VkPhysicalDeviceDriverProperties *driver)
{
	const struct pq_gl_driver_record record = {
		.process = capture_get_process_id(),
		.context = device->group,
		.gap = properties->limits.timestampPeriod ? PQ_GAP_NONE : PQ_GAP_NO_TIMERS,
		.result_flags = device->result_flags,
	};
	char version[2 * VK_MAX_DRIVER_INFO_SIZE], text[4 * VK_MAX_DRIVER_INFO_SIZE];

	snprintf(version, sizeof(version), "%u.%u.%u %s",
		 VK_API_VERSION_MAJOR(properties->apiVersion),
		 VK_API_VERSION_MINOR(properties->apiVersion),
		 VK_API_VERSION_PATCH(properties->apiVersion), driver->driverInfo);
	snprintf(text, sizeof(text), "%.200s\n%s\n%s", driver->driverName, properties->deviceName,
		 version);
	pq_spool_add(PQ_RECORD_GL_DRIVER | PQ_RECORD_KEEP, &record, sizeof(record), text,
		     strlen(text) + 1);
	pq_spool_add_fact(PQ_FACT_VULKAN_DEVICE, properties->deviceName);
	pq_spool_add_fact("vulkan.driver", driver->driverName);
	pq_spool_add_fact("vulkan.version", version);
	if (record.result_flags)
		pq_spool_add_flags(record.result_flags);
}

static void
identify(const struct request *request)
{
	struct vulkan_device *device = request->device;
	VkPhysicalDeviceDriverProperties driver = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES
	};
	VkPhysicalDeviceProperties2 all = {
		VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
		is_offered(request, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME) ? &driver : NULL
	};
	PFN_vkGetPhysicalDeviceProperties2 get_properties =
		VULKAN_NEXT_OR_KHR(device->instance, vkGetPhysicalDeviceProperties2);

	get_properties(device->physical, &all);
	device->group = vulkan_take_context_id();
	device->tick_ns = all.properties.limits.timestampPeriod;
	device->is_software = all.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
	device->is_intel = all.properties.vendorID == INTEL_VENDOR &&
			   driver.driverID == VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA;
	device->result_flags = device->is_intel ? pq_machine_get_result_flags() : 0;
	announce(device, &all.properties, &driver);
}

/* The list of extensions does not tell, since the loader adds ours to it. */
static bool
has_boundaries_below(const struct request *request)
{
	const struct vulkan_device *device = request->device;
	PFN_vkGetPhysicalDeviceFeatures2 get_features =
		VULKAN_NEXT_OR_KHR(device->instance, vkGetPhysicalDeviceFeatures2);
	struct vulkan_boundary boundary = { { VULKAN_TYPE_BOUNDARY_FEATURES } };
	VkPhysicalDeviceFeatures2 all = { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &boundary };

	if (is_enabled(&request->info, VULKAN_BOUNDARY_EXTENSION))
		get_features(device->physical, &all);
	return boundary.flags;
}

static void
prepare(struct request *request)
{
	struct vulkan_device *device = request->device;
	const VkDeviceGroupDeviceCreateInfo *group = vulkan_chain_find(
		request->info.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);

	list_extensions(request);
	identify(request);
	read_families(device);
	device->is_several = group && group->physicalDeviceCount > 1;
	device->has_clock = capture_options.wants_gpu && enable_clock(request);
	device->has_host_reset = capture_options.wants_gpu && enable_host_reset(request);
	device->has_statistics = enable_executables(request);
	device->counter_source = choose_counters(request);
	device->has_boundaries = has_boundaries_below(request);
	if (!device->has_boundaries)
		vulkan_chain_drop(&request->scratch, &request->info, VULKAN_TYPE_BOUNDARY_FEATURES);
	if (is_enabled(&request->info, VK_KHR_SWAPCHAIN_EXTENSION_NAME) ||
	    is_enabled(&request->info, VULKAN_BOUNDARY_EXTENSION))
		vulkan_frames_expect();
}

static void
finish_at_exit(void)
{
	uint32_t process = __atomic_exchange_n(&device_process, 0, __ATOMIC_RELAXED);
	struct capture_thread *thread =
		process == capture_get_process_id() ? capture_thread_obtain() : NULL;

	if (!thread || thread->is_inside)
		return;
	thread->is_inside = true;
	for (struct vulkan_dispatch *each = vulkan_devices; each; each = each->next_listed)
		vulkan_queues_collect((struct vulkan_device *)each, true);
	capture_sums_write(thread);
	thread->is_inside = false;
}

static void
load_functions(struct vulkan_device *device)
{
	const struct vulkan_instance *instance = device->instance;

	for (size_t i = 0; i < VULKAN_WRAPPER_COUNT; i++) {
		const char *name = vulkan_functions[i].name;

		if (vulkan_functions[i].is_of_device)
			device->next[i] = device->get_next(device->handle, name);
		/* These belong to an extension of the instance. */
		if (vulkan_functions[i].is_of_device && !device->next[i] &&
		    strstr(name, "DebugUtils"))
			device->next[i] = instance->get_next(instance->handle, name);
	}
}

static void
release(struct vulkan_device *device)
{
	free(device->families.items);
	free(device->untracked);
	vulkan_dispatch_assign(&device->dispatch, NULL);
}

VkResult
vulkan_hook_vkCreateDevice(unsigned int function, VkPhysicalDevice physical,
			   const VkDeviceCreateInfo *given, const VkAllocationCallbacks *allocator,
			   VkDevice *out)
{
	VkLayerDeviceCreateInfo *link = find_loader_info(given, VK_LAYER_LINK_INFO);
	const VkLayerDeviceCreateInfo *data = find_loader_info(given, VK_LOADER_DATA_CALLBACK);
	struct capture_call call = { 0 };

	if (!link || !data)
		return VK_ERROR_INITIALIZATION_FAILED;

	struct vulkan_device *device = vulkan_dispatch_take(&vulkan_devices, sizeof(*device));
	if (!device)
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	if (!(device->untracked = calloc(1, sizeof(*device->untracked)))) {
		release(device);
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	}
	device->untracked->device = device;
	device->physical = physical;
	device->instance = vulkan_instance_get(physical);
	device->dispatch.is_passed = device->instance->dispatch.is_passed;
	device->get_next = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
	device->set_loader_data = data->u.pfnSetDeviceLoaderData;
	pthread_mutex_init(&device->lock, NULL);

	PFN_vkCreateDevice create =
		(PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(
			device->instance->handle, "vkCreateDevice");
	struct request request = { device, .info = *given };
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	if (!device->dispatch.is_passed) {
		vulkan_call_admit(&call, function);
		prepare(&request);
	}
	vulkan_call_start(&call);

	VkResult result = create(physical, &request.info, allocator, out);
	vulkan_call_stop(&call);
	vulkan_scratch_release(&request.scratch);
	if (result == VK_SUCCESS) {
		device->handle = *out;
		load_functions(device);
		vulkan_dispatch_assign(&device->dispatch, *out);
	} else {
		release(device);
	}
	vulkan_call_finish(&call);
	if (result != VK_SUCCESS || !call.thread)
		return result;

	capture_cpu_find_display_server();

	/* At an exit wine has ended the other threads, with their locks held, and kills one that
	 * waits. */
	if (capture_is_under_wine())
		return result;

	/* It must run before the driver's own handlers, and each device may have loaded a driver.
	 */
	__atomic_store_n(&device_process, capture_get_process_id(), __ATOMIC_RELAXED);
	atexit(finish_at_exit);
	return result;
}

void
vulkan_hook_vkDestroyDevice(unsigned int function, VkDevice handle,
			    const VkAllocationCallbacks *allocator)
{
	struct vulkan_device *device = vulkan_device_get(handle);
	PFN_vkDestroyDevice next = VULKAN_NEXT(device, vkDestroyDevice);
	struct capture_call call = { 0 };

	if (!device->dispatch.is_passed) {
		vulkan_call_admit(&call, function);
		vulkan_queues_release(device);
		vulkan_pools_release(device);
		vulkan_queries_release(device);
		vulkan_objects_release(device);
		capture_release(PQ_RECORD_GL_DRIVER,
				(uint32_t[]){ capture_get_process_id(), device->group },
				2 * sizeof(uint32_t));
	}
	/* Afterwards, another thread's new device may have the same key. */
	release(device);
	vulkan_call_start(&call);
	next(handle, allocator);
	vulkan_call_stop(&call);
	if (call.thread)
		capture_sums_write(call.thread);
	vulkan_call_finish(&call);
}

void
vulkan_device_note_loss(struct vulkan_device *device, const char *witness)
{
	char sentence[200];

	if (__atomic_exchange_n(&device->is_lost, true, __ATOMIC_RELAXED))
		return;
	snprintf(sentence, sizeof(sentence),
		 "the Vulkan device was lost in frame %u, as %s told; the work then under way has "
		 "no GPU times",
		 capture_get_frame(), witness);
	layer_log("%s", sentence);
	pq_spool_add_fact("missing.device", sentence);
	pq_spool_add_flags(PQ_RESULT_INCOMPLETE);
}

void
vulkan_device_follow(const void *handle, unsigned int function, VkResult result)
{
	if (result == VK_ERROR_DEVICE_LOST)
		vulkan_device_note_loss(vulkan_device_get(handle), vulkan_functions[function].name);
	else if (vulkan_functions[function].kind != PQ_CALL_WAIT)
		return;

	uint64_t start_ns = vulkan_overhead_begin();
	vulkan_queues_collect(vulkan_device_get(handle), false);
	vulkan_overhead_end(start_ns);
}
