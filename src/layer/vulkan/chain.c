/* Reads pNext chains, and changes them without touching the program's memory. */
#include <vulkan/vk_layer.h>

#include "layer/vulkan/device.h"

const void *
vulkan_chain_find(const void *chain, VkStructureType type)
{
	const VkBaseInStructure *each = chain;

	while (each && each->sType != type)
		each = each->pNext;
	return each;
}

void *
vulkan_scratch_copy(struct vulkan_scratch *scratch, const void *from, size_t from_bytes,
		    size_t size_bytes)
{
	void *copy = array_reserve(&scratch->blocks, 1) ? calloc(1, MAX(size_bytes, 1)) : NULL;

	if (copy)
		scratch->blocks.items[scratch->blocks.count++] = copy;
	return copy && from ? memcpy(copy, from, from_bytes) : copy;
}

void
vulkan_scratch_release(struct vulkan_scratch *scratch)
{
	array_for_each(block, &scratch->blocks)
		free(*block);
	free(scratch->blocks.items);
}

static size_t
get_size(VkStructureType type)
{
	if (type == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
		return sizeof(VkLayerDeviceCreateInfo);
	return vulkan_get_struct_size(type);
}

/*
 * Replaces the structs that follow @head by copies, up to the one of @type. Gives the struct before
 * that one; NULL if there is none of that type, or one of unknown size is in the way.
 */
static VkBaseOutStructure *
detach(struct vulkan_scratch *scratch, void *head, VkStructureType type)
{
	VkBaseOutStructure *last = head;

	if (!vulkan_chain_find(last->pNext, type))
		return NULL;
	while (last->pNext->sType != type) {
		size_t size_bytes = get_size(last->pNext->sType);
		void *copy = size_bytes ? vulkan_scratch_copy(scratch, last->pNext, size_bytes,
							      size_bytes)
					: NULL;

		if (!copy)
			return NULL;
		last = last->pNext = copy;
	}
	return last;
}

bool
vulkan_chain_drop(struct vulkan_scratch *scratch, void *head, VkStructureType type)
{
	VkBaseOutStructure *before = detach(scratch, head, type);

	if (before)
		before->pNext = before->pNext->pNext;
	return before || !vulkan_chain_find(head, type);
}

void *
vulkan_chain_edit(struct vulkan_scratch *scratch, void *head, VkStructureType type,
		  size_t size_bytes)
{
	VkBaseOutStructure *before = detach(scratch, head, type);
	void *copy =
		before ? vulkan_scratch_copy(scratch, before->pNext, size_bytes, size_bytes) : NULL;

	if (copy)
		before->pNext = copy;
	return copy;
}
