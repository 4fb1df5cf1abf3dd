/* The device's own query pools, which lists borrow in blocks. The program's are never touched. */
#include "layer/vulkan/device.h"

#define POOL_BLOCKS 64
#define MOST_POOLS 2048

/* Needs the lock. */
static void
add_pool(struct vulkan_device *device, enum vulkan_query_kind kind)
{
	const VkQueryPipelineStatisticFlags compute =
		VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT;
	const VkQueryPoolCreateInfo info = {
		VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
		.queryType = kind == VULKAN_TIMESTAMPS ? VK_QUERY_TYPE_TIMESTAMP
						       : VK_QUERY_TYPE_PIPELINE_STATISTICS,
		.queryCount = POOL_BLOCKS * VULKAN_BLOCK_QUERIES,
		.pipelineStatistics = kind == VULKAN_STATISTICS		  ? 2 * compute - 1
				      : kind == VULKAN_COMPUTE_STATISTICS ? compute
									  : 0,
	};
	VkQueryPool pool;

	if (device->query_pools.count == MOST_POOLS || !array_reserve(&device->query_pools, 1) ||
	    !array_reserve(&device->free_blocks[kind],
			   (device->query_pools.count + 1) * POOL_BLOCKS) ||
	    VULKAN_NEXT(device, vkCreateQueryPool)(device->handle, &info, NULL, &pool))
		return;
	device->query_pools.items[device->query_pools.count++] = pool;
	for (uint32_t i = POOL_BLOCKS; i--;)
		device->free_blocks[kind].items[device->free_blocks[kind].count++] =
			(struct vulkan_block){ pool, i * VULKAN_BLOCK_QUERIES };
}

bool
vulkan_block_take(struct vulkan_device *device, enum vulkan_query_kind kind,
		  struct vulkan_block *block)
{
	pthread_mutex_lock(&device->lock);
	if (!device->free_blocks[kind].count)
		add_pool(device, kind);

	bool has_block = device->free_blocks[kind].count;
	if (has_block)
		*block = device->free_blocks[kind].items[--device->free_blocks[kind].count];
	pthread_mutex_unlock(&device->lock);
	block->used = block->skipped = 0;
	return has_block;
}

/* The array has room for all that were ever made. */
void
vulkan_blocks_return(struct vulkan_device *device, enum vulkan_query_kind kind,
		     const struct vulkan_block *blocks, size_t count)
{
	if (!count)
		return;
	pthread_mutex_lock(&device->lock);
	while (count--)
		device->free_blocks[kind].items[device->free_blocks[kind].count++] = blocks[count];
	pthread_mutex_unlock(&device->lock);
}

void
vulkan_queries_release(struct vulkan_device *device)
{
	array_for_each(pool, &device->query_pools)
		VULKAN_NEXT(device, vkDestroyQueryPool)(device->handle, *pool, NULL);
	free(device->query_pools.items);
	for (enum vulkan_query_kind kind = 0; kind < VULKAN_QUERY_KIND_COUNT; kind++)
		free(device->free_blocks[kind].items);
}
