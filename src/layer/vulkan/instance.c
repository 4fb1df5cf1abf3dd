/* The loader's way in: instances, and the functions that find the wrappers. */
#include <vulkan/vk_layer.h>

#include "capture/cpu-time.h"
#include "layer/layer.h"
#include "layer/vulkan/device.h"

#define RESERVED ((void *)1)

struct vulkan_dispatch *vulkan_instances, *vulkan_devices;

void *
vulkan_dispatch_take(struct vulkan_dispatch **list, size_t size_bytes)
{
	struct vulkan_dispatch *each = __atomic_load_n(list, __ATOMIC_ACQUIRE);

	for (; each; each = each->next_listed) {
		if (__atomic_compare_exchange_n(&each->key, &(void *){ NULL }, RESERVED, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			memset(each + 1, 0, size_bytes - sizeof(*each));
			return each;
		}
	}
	if (!(each = calloc(1, size_bytes)))
		return NULL;
	each->key = RESERVED;
	while (!__atomic_compare_exchange_n(list, &each->next_listed, each, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		continue;
	return each;
}

void
vulkan_dispatch_assign(struct vulkan_dispatch *dispatch, const void *handle)
{
	__atomic_store_n(&dispatch->key, handle ? *(void *const *)handle : NULL, __ATOMIC_RELEASE);
}

/* GL on zink or ANGLE is counted as GL. */
static bool
is_gl_drivers(const VkApplicationInfo *about)
{
	return (capture_this_thread && capture_this_thread->is_inside) ||
	       capture_cpu_is_driver_thread() ||
	       (about && about->pEngineName && strcmp(about->pEngineName, "mesa zink") == 0);
}

/* What we ask of devices needs this under Vulkan 1.0. The loader always has it. */
static void
add_properties_extension(struct vulkan_scratch *scratch, VkInstanceCreateInfo *info)
{
	const char *name = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
	size_t size_bytes = info->enabledExtensionCount * sizeof(name);

	for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
		if (strcmp(info->ppEnabledExtensionNames[i], name) == 0)
			return;
	}

	const char **names = vulkan_scratch_copy(scratch, info->ppEnabledExtensionNames, size_bytes,
						 size_bytes + sizeof(name));
	if (names) {
		names[info->enabledExtensionCount++] = name;
		info->ppEnabledExtensionNames = names;
	}
}

static VKAPI_ATTR VkResult VKAPI_CALL
create_instance(const VkInstanceCreateInfo *given, const VkAllocationCallbacks *allocator,
		VkInstance *out)
{
	VkLayerInstanceCreateInfo *link = (void *)given->pNext;
	VkInstanceCreateInfo info = *given;
	struct vulkan_scratch scratch = { 0 };

	while (link && (link->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO ||
			link->function != VK_LAYER_LINK_INFO))
		link = (void *)link->pNext;
	if (!link)
		return VK_ERROR_INITIALIZATION_FAILED;

	struct vulkan_instance *instance =
		vulkan_dispatch_take(&vulkan_instances, sizeof(*instance));
	if (!instance)
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	instance->get_next = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
	instance->get_next_physical = link->u.pLayerInfo->pfnNextGetPhysicalDeviceProcAddr;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	capture_options_load();
	instance->dispatch.is_passed =
		!capture_options.is_on || is_gl_drivers(info.pApplicationInfo);
	if (!instance->dispatch.is_passed)
		add_properties_extension(&scratch, &info);

	VkResult result = ((PFN_vkCreateInstance)instance->get_next(NULL, "vkCreateInstance"))(
		&info, allocator, out);
	vulkan_scratch_release(&scratch);
	instance->handle = result == VK_SUCCESS ? *out : NULL;
	for (size_t i = 0; instance->handle && i < VULKAN_WRAPPER_COUNT; i++) {
		if (!vulkan_functions[i].is_of_device)
			instance->next[i] = instance->get_next(*out, vulkan_functions[i].name);
	}
	vulkan_dispatch_assign(&instance->dispatch, instance->handle);
	return result;
}

void
vulkan_hook_vkDestroyInstance(unsigned int function, VkInstance handle,
			      const VkAllocationCallbacks *allocator)
{
	struct vulkan_instance *instance = vulkan_instance_get(handle);
	PFN_vkDestroyInstance next = VULKAN_NEXT(instance, vkDestroyInstance);

	/* Afterwards, another thread's new instance may have the same key. */
	vulkan_dispatch_assign(&instance->dispatch, NULL);
	next(handle, allocator);
}

/* The manifest offers the extension on every driver. */
void
vulkan_hook_vkGetPhysicalDeviceFeatures2(unsigned int function, VkPhysicalDevice physical,
					 VkPhysicalDeviceFeatures2 *features)
{
	struct vulkan_boundary *boundary =
		(void *)vulkan_chain_find(features, VULKAN_TYPE_BOUNDARY_FEATURES);

	vulkan_call_vkGetPhysicalDeviceFeatures2(function, physical, features);
	if (boundary)
		boundary->flags = VK_TRUE;
}

static int
compare_name(const void *name, const void *function)
{
	return strcmp(name, ((const struct vulkan_function *)function)->name);
}

static PFN_vkVoidFunction
wrap(const struct vulkan_dispatch *dispatch, const char *name, PFN_vkVoidFunction next)
{
	const struct vulkan_function *found =
		bsearch(name, vulkan_functions, VULKAN_WRAPPER_COUNT, sizeof(*found), compare_name);
	ptrdiff_t function = found ? found - vulkan_functions : -1;

	if (!next || !found)
		return next;
	return !dispatch->is_passed || function == VULKAN_vkCreateDevice ||
			       function == VULKAN_vkDestroyDevice ||
			       function == VULKAN_vkDestroyInstance
		       ? found->wrapper
		       : next;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
vulkan_get_device_function(VkDevice handle, const char *name)
{
	if (strcmp(name, "vkGetDeviceProcAddr") == 0)
		return (PFN_vkVoidFunction)vulkan_get_device_function;

	struct vulkan_device *device = vulkan_device_get(handle);
	PFN_vkVoidFunction next = device->get_next(handle, name);
	PFN_vkVoidFunction wrapper = wrap(&device->dispatch, name, next);

	return next && wrapper == next && !device->dispatch.is_passed && !strncmp(name, "vkCmd", 5)
		       ? vulkan_wrap_newer(device, name, next)
		       : wrapper;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
get_instance_function(VkInstance handle, const char *name)
{
	if (strcmp(name, "vkGetInstanceProcAddr") == 0)
		return (PFN_vkVoidFunction)get_instance_function;
	if (strcmp(name, "vkGetDeviceProcAddr") == 0)
		return (PFN_vkVoidFunction)vulkan_get_device_function;
	if (strcmp(name, "vkCreateInstance") == 0)
		return (PFN_vkVoidFunction)create_instance;
	if (strcmp(name, "vkCreateDevice") == 0)
		return vulkan_functions[VULKAN_vkCreateDevice].wrapper;

	const struct vulkan_instance *instance = handle ? vulkan_instance_get(handle) : NULL;
	return instance ? wrap(&instance->dispatch, name, instance->get_next(handle, name)) : NULL;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL
get_physical_device_function(VkInstance handle, const char *name)
{
	const struct vulkan_instance *instance = handle ? vulkan_instance_get(handle) : NULL;

	return instance && instance->get_next_physical ? instance->get_next_physical(handle, name)
						       : NULL;
}

/* The manifest names it. Under the usual name, a preloaded one would stand in for other layers'. */
EXPORT VKAPI_ATTR VkResult VKAPI_CALL
perfquery_vulkan_negotiate(VkNegotiateLayerInterface *interface);

EXPORT VKAPI_ATTR VkResult VKAPI_CALL
perfquery_vulkan_negotiate(VkNegotiateLayerInterface *interface)
{
	if (interface->loaderLayerInterfaceVersion < 2)
		return VK_ERROR_INITIALIZATION_FAILED;
	interface->loaderLayerInterfaceVersion = 2;
	interface->pfnGetInstanceProcAddr = get_instance_function;
	interface->pfnGetDeviceProcAddr = vulkan_get_device_function;
	interface->pfnGetPhysicalDeviceProcAddr = get_physical_device_function;
	return VK_SUCCESS;
}
