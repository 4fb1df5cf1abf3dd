/* What a copy writes, and whether it is an upload: one from memory that the program has mapped. */
#include "layer/vulkan/commands.h"

/* These two need the lock. */
static struct vulkan_subject
describe(struct vulkan_object *object, enum pq_call_kind kind, uint64_t size_bytes)
{
	return object ? (struct vulkan_subject){ object->number,
						 kind,
						 capture_object_get_id(&object->shader.object),
						 { .size_bytes = size_bytes } }
		      : (struct vulkan_subject){ 0 };
}

static bool
is_mapped(struct vulkan_device *device, VkBuffer handle)
{
	const struct vulkan_object *buffer =
		vulkan_object_find(device, VULKAN_BUFFER, VULKAN_KEY(handle));

	return buffer && vulkan_object_find(device, VULKAN_MEMORY, buffer->parent);
}

void
vulkan_transfer_name_image(struct vulkan_commands *commands, VkImage image)
{
	struct vulkan_device *device = commands->device;

	pthread_mutex_lock(&device->lock);
	commands->subject = describe(vulkan_object_find(device, VULKAN_IMAGE, VULKAN_KEY(image)),
				     PQ_CALL_BLIT, PQ_CALL_UNKNOWN);
	pthread_mutex_unlock(&device->lock);
}

/* With no @source, the command holds the data. */
static void
name_buffer(VkCommandBuffer handle, VkBuffer source, VkBuffer target, uint64_t size_bytes)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	struct vulkan_device *device = commands->device;

	pthread_mutex_lock(&device->lock);
	if (!source || is_mapped(device, source))
		commands->subject =
			describe(vulkan_object_obtain(device, VULKAN_BUFFER, VULKAN_KEY(target)),
				 PQ_CALL_BUFFER_UPLOAD, size_bytes);
	pthread_mutex_unlock(&device->lock);
}

void
vulkan_hook_vkCmdCopyBuffer(unsigned int function, VkCommandBuffer handle, VkBuffer source,
			    VkBuffer target, uint32_t count, const VkBufferCopy *regions)
{
	uint64_t size_bytes = 0;

	for (uint32_t i = 0; i < count; i++)
		size_bytes += regions[i].size;
	name_buffer(handle, source, target, size_bytes);
	vulkan_call_vkCmdCopyBuffer(function, handle, source, target, count, regions);
}

void
vulkan_hook_vkCmdCopyBuffer2(unsigned int function, VkCommandBuffer handle,
			     const VkCopyBufferInfo2 *info)
{
	uint64_t size_bytes = 0;

	for (uint32_t i = 0; i < info->regionCount; i++)
		size_bytes += info->pRegions[i].size;
	name_buffer(handle, info->srcBuffer, info->dstBuffer, size_bytes);
	vulkan_call_vkCmdCopyBuffer2(function, handle, info);
}

void
vulkan_hook_vkCmdUpdateBuffer(unsigned int function, VkCommandBuffer handle, VkBuffer target,
			      VkDeviceSize offset, VkDeviceSize size_bytes, const void *data)
{
	name_buffer(handle, VK_NULL_HANDLE, target, size_bytes);
	vulkan_call_vkCmdUpdateBuffer(function, handle, target, offset, size_bytes, data);
}

/* Gives what its regions are made of. */
static struct vulkan_texel_block
name_upload(struct vulkan_commands *commands, VkBuffer source, VkImage target)
{
	struct vulkan_device *device = commands->device;

	pthread_mutex_lock(&device->lock);

	struct vulkan_object *image = vulkan_object_find(device, VULKAN_IMAGE, VULKAN_KEY(target));
	bool is_upload = image && is_mapped(device, source);
	struct vulkan_texel_block block =
		vulkan_get_texel_block(is_upload ? image->format : VK_FORMAT_UNDEFINED);
	commands->subject = describe(image, is_upload ? PQ_CALL_TEXTURE_UPLOAD : PQ_CALL_BLIT,
				     block.size_bytes ? 0 : PQ_CALL_UNKNOWN);
	pthread_mutex_unlock(&device->lock);
	return block;
}

static void
add_region(struct vulkan_subject *subject, struct vulkan_texel_block block,
	   const VkImageSubresourceLayers *layers, VkExtent3D extent)
{
	const uint32_t texels[] = { extent.width, extent.height, extent.depth };
	uint64_t size_bytes = layers->layerCount;

	if (layers->layerCount == VK_REMAINING_ARRAY_LAYERS)
		subject->size_bytes = PQ_CALL_UNKNOWN;
	if (subject->size_bytes == PQ_CALL_UNKNOWN || !block.size_bytes)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(texels); i++)
		size_bytes *= (texels[i] + block.extent[i] - 1) / block.extent[i];

	/* Depth and stencil are copied apart. Depth then has 2 or 4 bytes. */
	if (layers->aspectMask == VK_IMAGE_ASPECT_STENCIL_BIT)
		block.size_bytes = 1;
	else if (layers->aspectMask == VK_IMAGE_ASPECT_DEPTH_BIT)
		block.size_bytes = block.size_bytes < 4 ? 2 : 4;
	subject->size_bytes += size_bytes * block.size_bytes;
}

void
vulkan_hook_vkCmdCopyBufferToImage(unsigned int function, VkCommandBuffer handle, VkBuffer source,
				   VkImage target, VkImageLayout layout, uint32_t count,
				   const VkBufferImageCopy *regions)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	const struct vulkan_texel_block block = name_upload(commands, source, target);

	for (uint32_t i = 0; i < count; i++)
		add_region(&commands->subject, block, &regions[i].imageSubresource,
			   regions[i].imageExtent);
	vulkan_call_vkCmdCopyBufferToImage(function, handle, source, target, layout, count,
					   regions);
}

void
vulkan_hook_vkCmdCopyBufferToImage2(unsigned int function, VkCommandBuffer handle,
				    const VkCopyBufferToImageInfo2 *info)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	const struct vulkan_texel_block block =
		name_upload(commands, info->srcBuffer, info->dstImage);

	for (uint32_t i = 0; i < info->regionCount; i++)
		add_region(&commands->subject, block, &info->pRegions[i].imageSubresource,
			   info->pRegions[i].imageExtent);
	vulkan_call_vkCmdCopyBufferToImage2(function, handle, info);
}
