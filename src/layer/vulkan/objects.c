/* Images, buffers and what refers to them, and the names of all objects. */
#include "layer/vulkan/device.h"

struct vulkan_object *
vulkan_object_find(struct vulkan_device *device, enum vulkan_object_type type, uint64_t key)
{
	return id_map_get_pointer(&device->objects[type], key);
}

struct vulkan_object *
vulkan_object_obtain(struct vulkan_device *device, enum vulkan_object_type type, uint64_t key)
{
	static uint32_t counts[VULKAN_OBJECT_TYPE_COUNT];
	struct vulkan_object *object = key ? capture_check_memory(id_map_obtain(
						     &device->objects[type], key, sizeof(*object)))
					   : NULL;

	if (object && !object->number)
		object->number = __atomic_add_fetch(&counts[type], 1, __ATOMIC_RELAXED);
	return object;
}

static void
destroy_object(void *data)
{
	struct vulkan_object *object = data;

	if (!object)
		return;
	capture_shader_end(&object->shader);
	free(object->parts.items);
	free(object);
}

void
vulkan_object_remove(struct vulkan_device *device, enum vulkan_object_type type, uint64_t key)
{
	pthread_mutex_lock(&device->lock);

	struct vulkan_object *object = vulkan_object_find(device, type, key);
	id_map_remove(&device->objects[type], key);
	pthread_mutex_unlock(&device->lock);
	destroy_object(object);
}

void
vulkan_objects_release(struct vulkan_device *device)
{
	for (enum vulkan_object_type type = 0; type < VULKAN_POOL; type++)
		id_map_destroy_all(&device->objects[type], destroy_object);
}

static void
add(VkDevice handle, enum vulkan_object_type type, uint64_t key, uint64_t parent, VkFormat format)
{
	struct vulkan_device *device = vulkan_device_get(handle);

	pthread_mutex_lock(&device->lock);

	struct vulkan_object *object = vulkan_object_obtain(device, type, key);
	if (object) {
		object->parent = parent;
		object->format = format;
	}
	pthread_mutex_unlock(&device->lock);
}

/* First, since afterwards another thread may get the same handle. */
#define FORGET(name, Type, type)                                                                   \
	void vulkan_hook_##name(unsigned int function, VkDevice device, Type handle,               \
				const VkAllocationCallbacks *allocator)                            \
	{                                                                                          \
		vulkan_object_remove(vulkan_device_get(device), type, VULKAN_KEY(handle));         \
		vulkan_call_##name(function, device, handle, allocator);                           \
	}

FORGET(vkDestroyImage, VkImage, VULKAN_IMAGE)
FORGET(vkDestroyImageView, VkImageView, VULKAN_VIEW)
FORGET(vkDestroyBuffer, VkBuffer, VULKAN_BUFFER)
FORGET(vkFreeMemory, VkDeviceMemory, VULKAN_MEMORY)
FORGET(vkDestroyFramebuffer, VkFramebuffer, VULKAN_FRAMEBUFFER)
FORGET(vkDestroyRenderPass, VkRenderPass, VULKAN_RENDER_PASS)
FORGET(vkDestroyShaderModule, VkShaderModule, VULKAN_MODULE)
FORGET(vkDestroyPipeline, VkPipeline, VULKAN_PIPELINE)

VkResult
vulkan_hook_vkCreateImage(unsigned int function, VkDevice device, const VkImageCreateInfo *info,
			  const VkAllocationCallbacks *allocator, VkImage *out)
{
	VkResult result = vulkan_call_vkCreateImage(function, device, info, allocator, out);

	if (result == VK_SUCCESS)
		add(device, VULKAN_IMAGE, VULKAN_KEY(*out), 0, info->format);
	return result;
}

VkResult
vulkan_hook_vkCreateImageView(unsigned int function, VkDevice device,
			      const VkImageViewCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkImageView *out)
{
	VkResult result = vulkan_call_vkCreateImageView(function, device, info, allocator, out);

	if (result == VK_SUCCESS)
		add(device, VULKAN_VIEW, VULKAN_KEY(*out), VULKAN_KEY(info->image), info->format);
	return result;
}

VkResult
vulkan_hook_vkCreateSwapchainKHR(unsigned int function, VkDevice device,
				 const VkSwapchainCreateInfoKHR *info,
				 const VkAllocationCallbacks *allocator, VkSwapchainKHR *out)
{
	VkResult result = vulkan_call_vkCreateSwapchainKHR(function, device, info, allocator, out);

	if (result == VK_SUCCESS)
		add(device, VULKAN_SWAPCHAIN, VULKAN_KEY(*out), VULKAN_KEY(info->surface),
		    info->imageFormat);
	return result;
}

VkResult
vulkan_hook_vkGetSwapchainImagesKHR(unsigned int function, VkDevice device,
				    VkSwapchainKHR swapchain, uint32_t *count, VkImage *images)
{
	VkResult result =
		vulkan_call_vkGetSwapchainImagesKHR(function, device, swapchain, count, images);

	for (uint32_t i = 0; result >= 0 && images && i < *count; i++)
		add(device, VULKAN_IMAGE, VULKAN_KEY(images[i]), VULKAN_KEY(swapchain),
		    VK_FORMAT_UNDEFINED);
	return result;
}

void
vulkan_hook_vkDestroySwapchainKHR(unsigned int function, VkDevice handle, VkSwapchainKHR swapchain,
				  const VkAllocationCallbacks *allocator)
{
	struct vulkan_device *device = vulkan_device_get(handle);
	struct id_map *images = &device->objects[VULKAN_IMAGE];
	struct vulkan_object *image;

	pthread_mutex_lock(&device->lock);
	for (size_t at = 0; swapchain && (image = id_map_next_pointer(images, &at));) {
		if (image->parent != VULKAN_KEY(swapchain))
			continue;
		id_map_remove(images, images->slots[--at].key);
		destroy_object(image);
	}
	pthread_mutex_unlock(&device->lock);
	vulkan_object_remove(device, VULKAN_SWAPCHAIN, VULKAN_KEY(swapchain));
	vulkan_call_vkDestroySwapchainKHR(function, handle, swapchain, allocator);
}

VkResult
vulkan_hook_vkBindBufferMemory(unsigned int function, VkDevice device, VkBuffer buffer,
			       VkDeviceMemory memory, VkDeviceSize offset)
{
	add(device, VULKAN_BUFFER, VULKAN_KEY(buffer), VULKAN_KEY(memory), VK_FORMAT_UNDEFINED);
	return vulkan_call_vkBindBufferMemory(function, device, buffer, memory, offset);
}

VkResult
vulkan_hook_vkBindBufferMemory2(unsigned int function, VkDevice device, uint32_t count,
				const VkBindBufferMemoryInfo *infos)
{
	for (uint32_t i = 0; i < count; i++)
		add(device, VULKAN_BUFFER, VULKAN_KEY(infos[i].buffer), VULKAN_KEY(infos[i].memory),
		    VK_FORMAT_UNDEFINED);
	return vulkan_call_vkBindBufferMemory2(function, device, count, infos);
}

void
vulkan_memory_note_mapped(VkDevice device, VkDeviceMemory memory)
{
	add(device, VULKAN_MEMORY, VULKAN_KEY(memory), 0, VK_FORMAT_UNDEFINED);
}

static void
set_name(VkDevice handle, VkObjectType given, uint64_t key, const char *name)
{
	static const VkObjectType types[VULKAN_POOL] = {
		[VULKAN_IMAGE] = VK_OBJECT_TYPE_IMAGE,
		[VULKAN_VIEW] = VK_OBJECT_TYPE_IMAGE_VIEW,
		[VULKAN_BUFFER] = VK_OBJECT_TYPE_BUFFER,
		[VULKAN_FRAMEBUFFER] = VK_OBJECT_TYPE_FRAMEBUFFER,
		[VULKAN_RENDER_PASS] = VK_OBJECT_TYPE_RENDER_PASS,
		[VULKAN_MODULE] = VK_OBJECT_TYPE_SHADER_MODULE,
		[VULKAN_PIPELINE] = VK_OBJECT_TYPE_PIPELINE,
	};
	struct vulkan_device *device = vulkan_device_get(handle);

	pthread_mutex_lock(&device->lock);
	for (enum vulkan_object_type type = 0; given && type < VULKAN_POOL; type++) {
		struct vulkan_object *object =
			types[type] == given ? vulkan_object_obtain(device, type, key) : NULL;

		if (object)
			capture_object_set_label(&object->shader.object, name ? name : "",
						 name ? strlen(name) : 0);
	}
	pthread_mutex_unlock(&device->lock);
}

VkResult
vulkan_hook_vkSetDebugUtilsObjectNameEXT(unsigned int function, VkDevice device,
					 const VkDebugUtilsObjectNameInfoEXT *info)
{
	set_name(device, info->objectType, info->objectHandle, info->pObjectName);
	return vulkan_call_vkSetDebugUtilsObjectNameEXT(function, device, info);
}

/* The types of Vulkan 1.0 have the same numbers in both extensions. */
VkResult
vulkan_hook_vkDebugMarkerSetObjectNameEXT(unsigned int function, VkDevice device,
					  const VkDebugMarkerObjectNameInfoEXT *info)
{
	set_name(device, (VkObjectType)info->objectType, info->object, info->pObjectName);
	return vulkan_call_vkDebugMarkerSetObjectNameEXT(function, device, info);
}
