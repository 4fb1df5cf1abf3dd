/* Buffers shared between programs (drm_prime.c, dma-buf.c). */
#include <linux/dma-buf.h>
#include <unistd.h>

#include "sim/kernel/drm.h"

static void
release_shared(struct sim_file *file)
{
	sim_buffer_put(file->data);
}

static int64_t
map_shared(struct sim_call *call)
{
	return sim_drm_reply_memory(call, call->file->data, call->request.address,
				    call->request.size);
}

/* It tells the size, and nothing else. */
static int64_t
seek_shared(struct sim_call *call)
{
	const struct sim_buffer *buffer = call->file->data;

	if (call->request.address ||
	    (call->request.number != SEEK_SET && call->request.number != SEEK_END))
		return -EINVAL;
	return call->request.number == SEEK_END ? (int64_t)buffer->size_bytes : 0;
}

/* A reader waits for the last writer, and a writer for everyone. Returns a reference. */
static struct sim_fence *
join_uses(const struct sim_buffer *buffer, bool writes)
{
	struct sim_fence *all = sim_fence_join(buffer->write_fence, NULL);

	for (size_t i = 0; writes && i < buffer->uses.count; i++) {
		struct sim_fence *more = sim_fence_join(all, buffer->uses.items[i]);

		sim_fence_put(all);
		all = more;
	}
	return all;
}

static int64_t
export_fences(struct sim_call *call, struct dma_buf_export_sync_file *request)
{
	struct sim_fence *fence = join_uses(call->file->data, request->flags & DMA_BUF_SYNC_WRITE);

	sim_sync_file_create(call, fence, &request->fd);
	sim_fence_put(fence);
	return 0;
}

static int64_t
import_fence(struct sim_call *call, const struct dma_buf_import_sync_file *request)
{
	struct sim_buffer *buffer = call->file->data;
	struct sim_fence *fence = sim_sync_file_find(call, request->fd);
	bool writes = request->flags & DMA_BUF_SYNC_WRITE;

	if (!fence)
		return -EINVAL;

	/* Nothing has put this writer in order with the last. */
	struct sim_fence *use = sim_fence_join(fence, writes ? buffer->write_fence : NULL);
	sim_buffer_use(buffer, use, writes);
	sim_fence_put(use);
	return 0;
}

static int64_t
await_access(struct sim_call *call, const struct dma_buf_sync *request)
{
	struct sim_fence *fence = join_uses(call->file->data, request->flags & DMA_BUF_SYNC_WRITE);
	bool may_go_on = (request->flags & DMA_BUF_SYNC_END) || sim_fence_await(fence);

	sim_fence_put(fence);
	return may_go_on ? 0 : sim_block_until(call, SIM_NEVER);
}

static int64_t
shared_ioctl(struct sim_call *call)
{
	/* Every argument here starts with its flags. */
	uint32_t flags = *(uint32_t *)sim_argument(call);
	bool has_access = flags & DMA_BUF_SYNC_RW;
	bool is_plain = has_access && !(flags & ~DMA_BUF_SYNC_RW);

	switch (call->request.number) {
	case DMA_BUF_IOCTL_SYNC:
		return has_access && !(flags & ~DMA_BUF_SYNC_VALID_FLAGS_MASK)
			       ? await_access(call, sim_argument(call))
			       : -EINVAL;
	case DMA_BUF_IOCTL_EXPORT_SYNC_FILE:
		return is_plain ? export_fences(call, sim_argument(call)) : -EINVAL;
	case DMA_BUF_IOCTL_IMPORT_SYNC_FILE:
		return is_plain ? import_fence(call, sim_argument(call)) : -EINVAL;
	default:
		return -ENOTTY;
	}
}

static const struct sim_file_ops shared_buffer_ops = {
	.ioctl = shared_ioctl, .mmap = map_shared, .seek = seek_shared, .release = release_shared
};

int64_t
sim_dma_buf_export(struct sim_call *call, struct drm_prime_handle *prime)
{
	struct sim_buffer *buffer = sim_handles_find(&sim_client_of(call)->buffers, prime->handle);

	if (!buffer)
		return -ENOENT;
	if (!buffer->map)
		return -EINVAL;
	sim_file_create(call, &shared_buffer_ops, sim_get(buffer), -1);
	sim_return_fd_in(call, &prime->fd);
	return 0;
}

int64_t
sim_dma_buf_import(struct sim_call *call, struct drm_prime_handle *prime)
{
	struct sim_handles *buffers = &sim_client_of(call)->buffers;
	const struct sim_file *file = sim_file_from_fd(call, prime->fd);

	if (!file || file->ops != &shared_buffer_ops)
		return -EINVAL;
	for (prime->handle = 1; prime->handle <= buffers->count; prime->handle++) {
		if (sim_handles_find(buffers, prime->handle) == file->data)
			return 0;
	}
	prime->handle = sim_handles_add(buffers, sim_get((struct sim_buffer *)file->data));
	return 0;
}
