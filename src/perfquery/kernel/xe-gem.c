/*
 * xe: address spaces, queues, buffers and submission. xe tracks no buffer's users, so each of ours
 * has a sync object, which its binding signals first and then every batch that touches it.
 */
#include "perfquery/kernel/xe.h"

#define SYSTEM_MEMORY (1u << 0)

static int
create_syncobj(struct pq_device *device, uint32_t *handle)
{
	struct drm_syncobj_create create = { .flags = DRM_SYNCOBJ_CREATE_SIGNALED };

	int ret = pq_ioctl(device->fd, DRM_IOCTL_SYNCOBJ_CREATE, &create);
	*handle = ret ? 0 : create.handle;
	return ret;
}

static void
destroy_syncobj(struct pq_device *device, uint32_t handle)
{
	struct drm_syncobj_destroy destroy = { .handle = handle };

	if (handle)
		pq_ioctl(device->fd, DRM_IOCTL_SYNCOBJ_DESTROY, &destroy);
}

static int
await_syncobj(struct pq_device *device, uint32_t handle, uint64_t timeout_ns)
{
	uint64_t now_ns = timeout_ns ? monotonic_ns() : 0;
	struct drm_syncobj_wait wait = {
		.handles = (uintptr_t)&handle,
		.count_handles = 1,
		.timeout_nsec = (int64_t)(now_ns + MIN(timeout_ns, INT64_MAX - now_ns)),
	};

	return pq_ioctl(device->fd, DRM_IOCTL_SYNCOBJ_WAIT, &wait);
}

static struct pq_xe_sync
sync_on(uint32_t handle, uint32_t flags)
{
	return (struct pq_xe_sync){ .type = PQ_XE_SYNC_TYPE_SYNCOBJ,
				    .flags = flags,
				    .addr = handle };
}

static void
destroy_vm(struct pq_device *device, uint32_t vm)
{
	struct pq_xe_vm_destroy destroy = { .vm_id = vm };

	pq_ioctl(device->fd, PQ_IOCTL_XE_VM_DESTROY, &destroy);
}

int
pq_xe_create_target(struct pq_device *device, bool is_compute, struct pq_kernel_target *target)
{
	const struct pq_xe_engine_class_instance engine = { is_compute
								    ? PQ_XE_ENGINE_CLASS_COMPUTE
								    : PQ_XE_ENGINE_CLASS_RENDER };
	/* An engine reads up to 4 KiB past a batch's end, and without that page it would fault. */
	struct pq_xe_vm_create vm = { .flags = PQ_XE_VM_CREATE_FLAG_SCRATCH_PAGE };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_VM_CREATE, &vm);
	if (ret)
		return ret;

	struct pq_xe_exec_queue_create queue = {
		.width = 1, .num_placements = 1, .vm_id = vm.vm_id, .instances = (uintptr_t)&engine
	};
	ret = pq_ioctl(device->fd, PQ_IOCTL_XE_EXEC_QUEUE_CREATE, &queue);
	if (ret)
		destroy_vm(device, vm.vm_id);
	else
		*target = (struct pq_kernel_target){ .context = queue.exec_queue_id,
						     .vm = vm.vm_id,
						     .address_base = PQ_OWN_ADDRESS_BASE };
	return ret;
}

/* Destroying a queue kills its batches. A submission of none signals when they have run. */
static void
await_queue(struct pq_device *device, uint32_t queue)
{
	uint32_t idle;

	if (create_syncobj(device, &idle))
		return;

	const struct pq_xe_sync sync = sync_on(idle, PQ_XE_SYNC_FLAG_SIGNAL);
	struct pq_xe_exec nothing = { .exec_queue_id = queue,
				      .num_syncs = 1,
				      .syncs = (uintptr_t)&sync };
	if (pq_ioctl(device->fd, PQ_IOCTL_XE_EXEC, &nothing) == 0)
		await_syncobj(device, idle, UINT64_MAX);
	destroy_syncobj(device, idle);
}

void
pq_xe_destroy_target(struct pq_device *device, const struct pq_kernel_target *target)
{
	struct pq_xe_exec_queue_destroy destroy = { .exec_queue_id = target->context };

	await_queue(device, target->context);
	pq_ioctl(device->fd, PQ_IOCTL_XE_EXEC_QUEUE_DESTROY, &destroy);
	destroy_vm(device, target->vm);
}

/* A queue is banned at its first hang. */
int
pq_xe_count_hangs(struct pq_device *device, uint32_t context, uint32_t *count)
{
	struct pq_xe_exec_queue_get_property get = { .exec_queue_id = context,
						     .property =
							     PQ_XE_EXEC_QUEUE_GET_PROPERTY_BAN };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_EXEC_QUEUE_GET_PROPERTY, &get);
	if (!ret)
		*count = get.value != 0;
	return ret;
}

/* Mapping signals the buffer's sync object, and unmapping waits for it. */
static int
change_binding(struct pq_device *device, const struct pq_kernel_target *target,
	       const struct pq_kernel_buffer *buffer, bool is_map)
{
	const struct oa_platform *platform = &device->gpu.platform;
	bool is_discrete = platform->def->is_discrete;
	const struct pq_xe_sync sync =
		sync_on(buffer->syncobj, is_map ? PQ_XE_SYNC_FLAG_SIGNAL : 0);
	struct pq_xe_vm_bind request = {
		.vm_id = target->vm,
		.num_binds = 1,
		.bind = {
			.obj = is_map ? buffer->handle : 0,
			.pat_index = platform->generation->coherent_pat_indexes[is_discrete],
			.range = buffer->size_bytes,
			/* Without the sign extension of a canonical address. */
			.addr = buffer->address & (UINT64_MAX >> 16),
			.op = is_map ? PQ_XE_VM_BIND_OP_MAP : PQ_XE_VM_BIND_OP_UNMAP,
		},
		.num_syncs = 1,
		.syncs = (uintptr_t)&sync,
	};

	return pq_ioctl(device->fd, PQ_IOCTL_XE_VM_BIND, &request);
}

static int
map_buffer(struct pq_device *device, struct pq_kernel_buffer *buffer)
{
	struct pq_xe_gem_mmap_offset offset = { .handle = buffer->handle };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_GEM_MMAP_OFFSET, &offset);
	return ret ? ret : pq_kernel_map(device->fd, offset.offset, buffer);
}

static void
release_buffer(struct pq_device *device, struct pq_kernel_buffer *buffer)
{
	destroy_syncobj(device, buffer->syncobj);
	pq_kernel_close_buffer(device->fd, buffer);
}

/* Cached system memory even on a discrete GPU, because the CPU reads what the GPU writes. */
int
pq_xe_create_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		    struct pq_kernel_buffer *buffer)
{
	struct pq_xe_gem_create create = { .size = buffer->size_bytes,
					   .placement = SYSTEM_MEMORY,
					   .vm_id = target->vm,
					   .cpu_caching = PQ_XE_GEM_CPU_CACHING_WB };

	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_GEM_CREATE, &create);
	if (ret)
		return ret;
	buffer->handle = create.handle;
	buffer->map = NULL;
	ret = create_syncobj(device, &buffer->syncobj);
	if (!ret)
		ret = map_buffer(device, buffer);
	if (!ret)
		ret = change_binding(device, target, buffer, true);
	if (ret)
		release_buffer(device, buffer);
	return ret;
}

void
pq_xe_destroy_buffer(struct pq_device *device, const struct pq_kernel_target *target,
		     struct pq_kernel_buffer *buffer)
{
	change_binding(device, target, buffer, false);
	release_buffer(device, buffer);
}

/* Adds a wait and a signal, unless the buffer is among the @count entries already. */
static size_t
add_buffer(struct pq_xe_sync *syncs, size_t count, const struct pq_kernel_buffer *buffer)
{
	for (size_t i = 0; i < count; i += 2) {
		if (syncs[i].handle == buffer->syncobj)
			return count;
	}
	syncs[count] = sync_on(buffer->syncobj, 0);
	syncs[count + 1] = sync_on(buffer->syncobj, PQ_XE_SYNC_FLAG_SIGNAL);
	return count + 2;
}

int
pq_xe_submit(struct pq_device *device, const struct pq_kernel_target *target,
	     const struct pq_kernel_submission *submission)
{
	const struct pq_xe_sync *inherited = submission->waits;
	struct pq_xe_sync *syncs = calloc(
		2 * (submission->reference_count + 1) + submission->wait_count, sizeof(*syncs));

	if (!syncs)
		return -ENOMEM;

	size_t count = add_buffer(syncs, 0, submission->batch);
	for (size_t i = 0; i < submission->reference_count; i++)
		count = add_buffer(syncs, count, submission->references[i].buffer);
	for (size_t i = 0; i < submission->wait_count; i++) {
		if (!(inherited[i].flags & PQ_XE_SYNC_FLAG_SIGNAL))
			syncs[count++] = inherited[i];
	}

	struct pq_xe_exec execute = {
		.exec_queue_id = target->context,
		.num_syncs = count,
		.syncs = (uintptr_t)syncs,
		.address = submission->batch->address,
		.num_batch_buffer = 1,
	};
	int ret = pq_ioctl(device->fd, PQ_IOCTL_XE_EXEC, &execute);
	free(syncs);
	return ret;
}

int
pq_xe_wait(struct pq_device *device, const struct pq_kernel_buffer *buffer, uint64_t timeout_ns)
{
	return await_syncobj(device, buffer->syncobj, timeout_ns);
}
