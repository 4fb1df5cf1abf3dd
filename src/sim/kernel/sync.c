/* Sync objects (drm_syncobj.c) and sync files (sync_file.c). */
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

void
sim_syncobj_set(struct sim_syncobj *syncobj, struct sim_fence *fence, uint64_t point)
{
	struct sim_fence *next = sim_fence_join(point ? syncobj->fence : NULL, fence);

	sim_fence_put(syncobj->fence);
	syncobj->fence = next;
	syncobj->point = point;
}

static int64_t
create(struct sim_handles *syncobjs, struct drm_syncobj_create *request)
{
	if (request->flags & ~DRM_SYNCOBJ_CREATE_SIGNALED)
		return -EINVAL;

	struct sim_syncobj *syncobj = sim_alloc(sizeof(*syncobj));
	if (request->flags)
		syncobj->fence = sim_fence_create(true);
	request->handle = sim_handles_add(syncobjs, syncobj);
	return 0;
}

static int64_t
destroy(struct sim_handles *syncobjs, const struct drm_syncobj_destroy *request)
{
	struct sim_syncobj *syncobj = sim_handles_take(syncobjs, request->handle);

	if (!syncobj)
		return -EINVAL;
	sim_fence_put(syncobj->fence);
	free(syncobj);
	return 0;
}

/* Returns 0 with *found to be freed, or a negative errno. */
static int
find_all(const struct sim_call *call, uint64_t address, uint32_t count, struct sim_syncobj ***found)
{
	uint32_t *handles = count ? sim_copy_array(call, address, count, sizeof(*handles)) : NULL;
	int ret = 0;

	if (!handles)
		return count ? -EFAULT : -EINVAL;
	*found = sim_alloc(count * sizeof(**found));
	for (uint32_t i = 0; !ret && i < count; i++) {
		(*found)[i] = sim_handles_find(&sim_client_of(call)->syncobjs, handles[i]);
		ret = (*found)[i] ? 0 : -ENOENT;
	}
	free(handles);
	if (ret)
		free(*found);
	return ret;
}

static int64_t
wait(struct sim_call *call, struct drm_syncobj_wait *request)
{
	struct sim_syncobj **syncobjs;
	uint32_t signalled = 0, unsubmitted = 0;

	if (!request->count_handles)
		return 0;

	int ret = find_all(call, request->handles, request->count_handles, &syncobjs);
	if (ret)
		return ret;
	for (uint32_t i = 0; i < request->count_handles; i++) {
		if (!syncobjs[i]->fence)
			unsubmitted++;
		else if (sim_fence_await(syncobjs[i]->fence) && !signalled++)
			request->first_signaled = i;
	}
	free(syncobjs);
	if (unsubmitted && !(request->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT))
		return -EINVAL;
	if (request->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL ? signalled == request->count_handles
							     : signalled > 0)
		return 0;
	return sim_block_until(call, MAX(request->timeout_nsec, 0));
}

/* Each timeline is awaited to its last point. */
static int64_t
wait_for_points(struct sim_call *call, struct drm_syncobj_timeline_wait *request)
{
	struct drm_syncobj_wait whole = { .handles = request->handles,
					  .timeout_nsec = request->timeout_nsec,
					  .count_handles = request->count_handles,
					  .flags = request->flags };

	int64_t ret = wait(call, &whole);
	request->first_signaled = whole.first_signaled;
	return ret;
}

static int64_t
set_all(struct sim_call *call, const struct drm_syncobj_array *request, bool is_signalled)
{
	struct sim_syncobj **syncobjs;

	int ret = find_all(call, request->handles, request->count_handles, &syncobjs);
	if (ret)
		return ret;
	for (uint32_t i = 0; i < request->count_handles; i++) {
		sim_fence_put(syncobjs[i]->fence);
		syncobjs[i]->fence = is_signalled ? sim_fence_create(true) : NULL;
	}
	free(syncobjs);
	return 0;
}

/* Only as sync files: drivers share whole sync objects for Vulkan, which does not run here. */
static int64_t
convert(struct sim_call *call, struct drm_syncobj_handle *request, bool is_export)
{
	struct sim_syncobj *syncobj =
		sim_handles_find(&sim_client_of(call)->syncobjs, request->handle);

	if (request->flags != DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE)
		return -EINVAL;
	if (!syncobj)
		return -ENOENT;

	struct sim_fence *fence =
		is_export ? syncobj->fence : sim_sync_file_find(call, request->fd);
	if (!fence)
		return -EINVAL;
	if (is_export)
		sim_sync_file_create(call, fence, &request->fd);
	else
		sim_fence_assign(&syncobj->fence, fence);
	return 0;
}

int64_t
sim_syncobj_ioctl(struct sim_call *call)
{
	struct sim_handles *syncobjs = &sim_client_of(call)->syncobjs;

	switch (_IOC_NR(call->request.number)) {
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE):
		return create(syncobjs, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_DESTROY):
		return destroy(syncobjs, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_WAIT):
		return wait(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT):
		return wait_for_points(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_RESET):
		return set_all(call, sim_argument(call), false);
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_SIGNAL):
		return set_all(call, sim_argument(call), true);
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD):
		return convert(call, sim_argument(call), true);
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE):
		return convert(call, sim_argument(call), false);
	default:
		return -EINVAL;
	}
}
