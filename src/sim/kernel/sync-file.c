/* Sync files (sync_file.c). */
#include <linux/sync_file.h>

#include "sim/kernel/drm.h"

static bool
sync_file_is_readable(const struct sim_file *file)
{
	return sim_fence_await(file->data);
}

static void
release_sync_file(struct sim_file *file)
{
	sim_fence_put(file->data);
}

static int64_t
sync_file_ioctl(struct sim_call *call)
{
	struct sync_merge_data *merge = sim_argument(call);
	struct sync_file_info *info = sim_argument(call);

	if (call->request.number == SYNC_IOC_FILE_INFO) {
		info->status = sim_fence_is_signalled(call->file->data);
		info->num_fences = 1;
		return 0;
	}
	if (call->request.number != SYNC_IOC_MERGE)
		return -ENOTTY;

	struct sim_fence *other = sim_sync_file_find(call, merge->fd2);
	if (!other)
		return -ENOENT;

	struct sim_fence *both = sim_fence_join(call->file->data, other);
	sim_sync_file_create(call, both, &merge->fence);
	sim_fence_put(both);
	return 0;
}

static const struct sim_file_ops sync_file_ops = { .ioctl = sync_file_ioctl,
						   .is_readable = sync_file_is_readable,
						   .release = release_sync_file };

void
sim_sync_file_create(struct sim_call *call, struct sim_fence *fence, const void *member)
{
	sim_file_create(call, &sync_file_ops, sim_get(fence), -1);
	sim_return_fd_in(call, member);
}

struct sim_fence *
sim_sync_file_find(const struct sim_call *call, int fd)
{
	const struct sim_file *file = sim_file_from_fd(call, fd);

	return file && file->ops == &sync_file_ops ? file->data : NULL;
}
