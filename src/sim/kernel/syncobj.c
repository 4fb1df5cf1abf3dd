/* Sync objects and their timelines (drm_syncobj.c, dma-fence-chain.c). */
#include "sim/kernel/drm.h"

#define WAIT_DEADLINE (1u << 3)
#define WAIT_FOR_SUBMIT_NS (5 * NS_PER_S)

static void
forget_points(struct sim_syncobj *syncobj, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sim_fence_put(syncobj->points.items[i].fence);
	if (count)
		array_erase(&syncobj->points, 0, count);
}

void
sim_syncobj_put(struct sim_syncobj *syncobj)
{
	if (!syncobj || --syncobj->references)
		return;
	forget_points(syncobj, syncobj->points.count);
	free(syncobj->points.items);
	free(syncobj);
}

static struct sim_point
get_last(const struct sim_syncobj *syncobj)
{
	return syncobj->points.count ? syncobj->points.items[syncobj->points.count - 1]
				     : (struct sim_point){ 0 };
}

static size_t
count_signalled(const struct sim_syncobj *syncobj)
{
	size_t count = 0;

	while (count < syncobj->points.count &&
	       sim_fence_is_signalled(syncobj->points.items[count].fence))
		count++;
	return count;
}

/* A point that is out of order takes the last one's value. */
static void
add_point(struct sim_syncobj *syncobj, struct sim_fence *fence, uint64_t value)
{
	const struct sim_point last = get_last(syncobj);

	sim_push(&syncobj->points,
		 (struct sim_point){ MAX(value, last.value), sim_fence_join(last.fence, fence) });
	forget_points(syncobj, MAX(count_signalled(syncobj), 1) - 1);
}

void
sim_syncobj_set(struct sim_syncobj *syncobj, struct sim_fence *fence, uint64_t point)
{
	struct sim_fence *kept = sim_fence_join(fence, NULL);

	if (!point)
		forget_points(syncobj, syncobj->points.count);
	add_point(syncobj, kept, point);
	sim_fence_put(kept);
}

struct sim_fence *
sim_syncobj_find(const struct sim_syncobj *syncobj, uint64_t point)
{
	if (!point)
		return get_last(syncobj).fence;
	array_for_each(known, &syncobj->points) {
		if (known->value >= point)
			return known->fence;
	}
	return NULL;
}

static int64_t
create(struct sim_handles *syncobjs, struct drm_syncobj_create *request)
{
	if (request->flags & ~DRM_SYNCOBJ_CREATE_SIGNALED)
		return -EINVAL;

	struct sim_syncobj *syncobj = sim_alloc(sizeof(*syncobj));
	syncobj->references = 1;
	if (request->flags)
		sim_syncobj_set(syncobj, NULL, 0);
	request->handle = sim_handles_add(syncobjs, syncobj);
	return 0;
}

static int64_t
destroy(struct sim_handles *syncobjs, const struct drm_syncobj_destroy *request)
{
	struct sim_syncobj *syncobj =
		request->pad ? NULL : sim_handles_take(syncobjs, request->handle);

	if (!syncobj)
		return -EINVAL;
	sim_syncobj_put(syncobj);
	return 0;
}

/* The sync objects that a call names, each with a point. */
struct list {
	uint32_t count;
	struct sim_syncobj **syncobjs;
	uint64_t *points;
};

/* With no address of @points they are 0. Release the list, whatever this returns. */
static int
read_list(const struct sim_call *call, uint64_t address, uint64_t points, uint32_t count,
	  struct list *list)
{
	uint32_t *handles = count ? sim_copy_array(call, address, count, sizeof(*handles)) : NULL;
	int ret = 0;

	*list = (struct list){ count };
	if (!handles)
		return count ? -EFAULT : -EINVAL;
	list->syncobjs = sim_alloc(count * sizeof(*list->syncobjs));
	list->points = sim_alloc(count * sizeof(*list->points));
	for (uint32_t i = 0; !ret && i < count; i++) {
		list->syncobjs[i] = sim_handles_find(&sim_client_of(call)->syncobjs, handles[i]);
		ret = list->syncobjs[i] ? 0 : -ENOENT;
	}
	free(handles);
	return ret || !points ? ret
			      : sim_copy_in(call, list->points, points, count * sizeof(uint64_t));
}

static int64_t
release_list(struct list *list, int64_t result)
{
	free(list->syncobjs);
	free(list->points);
	return result;
}

static int64_t
wait_for_list(struct sim_call *call, const struct list *list,
	      struct drm_syncobj_timeline_wait *request)
{
	const bool wants_any_fence = request->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE;
	uint32_t signalled = 0;

	for (uint32_t i = 0; i < list->count; i++) {
		struct sim_fence *fence = sim_syncobj_find(list->syncobjs[i], list->points[i]);

		if (!fence && !wants_any_fence &&
		    !(request->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT))
			return -EINVAL;
		if (fence && (wants_any_fence || sim_fence_await(fence)) && !signalled++)
			request->first_signaled = i;
	}
	if (request->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL ? signalled == list->count
							     : signalled > 0)
		return 0;
	return sim_block_until(call, MAX(request->timeout_nsec, 0));
}

static int64_t
wait_for_points(struct sim_call *call, struct drm_syncobj_timeline_wait *request)
{
	struct list list;

	if (request->flags &
	    ~(DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT |
	      DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE | WAIT_DEADLINE))
		return -EINVAL;
	if (!request->count_handles)
		return 0;

	int ret = read_list(call, request->handles, request->points, request->count_handles, &list);
	return release_list(&list, ret ? ret : wait_for_list(call, &list, request));
}

static int64_t
wait(struct sim_call *call, struct drm_syncobj_wait *request)
{
	struct drm_syncobj_timeline_wait whole = { .handles = request->handles,
						   .timeout_nsec = request->timeout_nsec,
						   .count_handles = request->count_handles,
						   .flags = request->flags };

	if (request->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE)
		return -EINVAL;

	int64_t ret = wait_for_points(call, &whole);
	request->first_signaled = whole.first_signaled;
	return ret;
}

static int64_t
set_all(struct sim_call *call, const struct drm_syncobj_array *request, bool is_signalled)
{
	struct list list;

	if (request->pad)
		return -EINVAL;

	int ret = read_list(call, request->handles, 0, request->count_handles, &list);
	for (uint32_t i = 0; !ret && i < list.count; i++) {
		if (is_signalled)
			sim_syncobj_set(list.syncobjs[i], NULL, 0);
		else
			forget_points(list.syncobjs[i], list.syncobjs[i]->points.count);
	}
	return release_list(&list, ret);
}

static int64_t
signal_points(struct sim_call *call, const struct drm_syncobj_timeline_array *request)
{
	struct list list;

	if (request->flags)
		return -EINVAL;

	int ret = read_list(call, request->handles, request->points, request->count_handles, &list);
	for (uint32_t i = 0; !ret && i < list.count; i++)
		add_point(list.syncobjs[i], NULL, list.points[i]);
	return release_list(&list, ret);
}

static int64_t
query(struct sim_call *call, const struct drm_syncobj_timeline_array *request)
{
	struct list list;

	if (request->flags & ~DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED)
		return -EINVAL;

	int ret = read_list(call, request->handles, 0, request->count_handles, &list);
	for (uint32_t i = 0; !ret && i < list.count; i++) {
		const struct sim_syncobj *syncobj = list.syncobjs[i];
		size_t count = request->flags ? syncobj->points.count : count_signalled(syncobj);
		uint64_t value = count ? syncobj->points.items[count - 1].value : 0;

		ret = sim_copy_out(call, request->points + i * sizeof(value), &value,
				   sizeof(value));
	}
	return release_list(&list, ret);
}

static int64_t
transfer(struct sim_call *call, const struct drm_syncobj_transfer *request)
{
	const struct sim_handles *syncobjs = &sim_client_of(call)->syncobjs;
	const struct sim_syncobj *from = sim_handles_find(syncobjs, request->src_handle);
	struct sim_syncobj *to = sim_handles_find(syncobjs, request->dst_handle);

	if (request->pad || (request->flags & ~DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT))
		return -EINVAL;
	if (!from || !to)
		return -ENOENT;

	struct sim_fence *fence = sim_syncobj_find(from, request->src_point);
	if (!fence)
		return request->flags ? sim_block_until(call, call->started_ns + WAIT_FOR_SUBMIT_NS)
				      : -EINVAL;
	sim_syncobj_set(to, fence, request->dst_point);
	return 0;
}

static void
release_shared(struct sim_file *file)
{
	sim_syncobj_put(file->data);
}

static const struct sim_file_ops shared_ops = { .inode_name = "syncobj_file",
						.release = release_shared };

/* With the flag only its fence is exported, as a sync file. */
static int64_t export(struct sim_call *call, struct drm_syncobj_handle *request)
{
	struct sim_syncobj *syncobj =
		sim_handles_find(&sim_client_of(call)->syncobjs, request->handle);

	if (request->pad || (request->flags & ~DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE))
		return -EINVAL;
	if (!syncobj)
		return request->flags ? -ENOENT : -EINVAL;
	if (!request->flags) {
		sim_file_create(call, &shared_ops, sim_get(syncobj), -1);
		sim_return_fd_in(call, &request->fd);
		return 0;
	}
	if (!get_last(syncobj).fence)
		return -EINVAL;
	sim_sync_file_create(call, get_last(syncobj).fence, &request->fd);
	return 0;
}

static int64_t
import(struct sim_call *call, struct drm_syncobj_handle *request)
{
	struct sim_handles *syncobjs = &sim_client_of(call)->syncobjs;

	if (request->pad || (request->flags & ~DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE))
		return -EINVAL;
	if (!request->flags) {
		const struct sim_file *file = sim_file_from_fd(call, request->fd);

		if (!file || file->ops != &shared_ops)
			return -EINVAL;
		request->handle =
			sim_handles_add(syncobjs, sim_get((struct sim_syncobj *)file->data));
		return 0;
	}

	struct sim_syncobj *syncobj = sim_handles_find(syncobjs, request->handle);
	struct sim_fence *fence = sim_sync_file_find(call, request->fd);
	if (!fence || !syncobj)
		return fence ? -ENOENT : -EINVAL;
	sim_syncobj_set(syncobj, fence, 0);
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
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL):
		return signal_points(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_QUERY):
		return query(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_TRANSFER):
		return transfer(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD):
		return export(call, sim_argument(call));
	case _IOC_NR(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE):
		return import(call, sim_argument(call));
	default:
		return -EINVAL;
	}
}
