/* Exec queues, submission and sync entries (xe_exec_queue.c, xe_exec.c, xe_sync.c). */
#include "sim/kernel/xe.h"

#define MAX_SYNCS 1024

static int
check_sync(const struct sim_call *call, const struct sim_xe_sync *sync, bool is_long_running,
	   struct sim_fence **awaited)
{
	const struct sim_syncobj *syncobj =
		sim_handles_find(&sim_client_of(call)->syncobjs, sync->handle);
	bool is_timeline = sync->type == SIM_XE_SYNC_TYPE_TIMELINE_SYNCOBJ;

	if ((sync->flags & ~SIM_XE_SYNC_FLAG_SIGNAL) || sim_xe_is_set(sync->reserved) ||
	    sync->type > SIM_XE_SYNC_TYPE_USER_FENCE)
		return -EINVAL;
	if (sync->type == SIM_XE_SYNC_TYPE_USER_FENCE)
		return !sync->flags ? -EOPNOTSUPP : sync->addr % 8 ? -EINVAL : 0;
	if (is_long_running && sync->flags)
		return -EOPNOTSUPP;
	if (sync->addr >> 32 || (is_timeline && !sync->timeline_value))
		return -EINVAL;
	if (!syncobj)
		return -ENOENT;
	if (sync->flags)
		return 0;

	struct sim_fence *fence = sim_syncobj_find(syncobj, is_timeline ? sync->timeline_value : 0);
	if (!fence)
		return -EINVAL;

	struct sim_fence *all = sim_fence_join(*awaited, fence);
	sim_fence_put(*awaited);
	*awaited = all;
	return 0;
}

int
sim_xe_syncs_parse(const struct sim_call *call, uint64_t address, uint64_t count,
		   bool is_long_running, struct sim_xe_syncs *syncs)
{
	*syncs = (struct sim_xe_syncs){ 0 };
	if (count > MAX_SYNCS)
		return -EINVAL;
	syncs->items = sim_copy_array(call, address, count, sizeof(*syncs->items));

	int ret = syncs->items ? 0 : -EFAULT;
	for (; !ret && syncs->count < count; syncs->count++) {
		const struct sim_xe_sync *sync = &syncs->items[syncs->count];

		ret = check_sync(call, sync, is_long_running, &syncs->awaited);
		if (!ret && sync->type == SIM_XE_SYNC_TYPE_USER_FENCE) {
			ret = syncs->user_fence ? -EINVAL : 0;
			syncs->user_fence = sync;
		}
	}
	return ret;
}

static void
write_after(const struct sim_call *call, const struct sim_xe_sync *sync, struct sim_fence *fence)
{
	struct sim_buffer *place =
		sim_buffer_borrow(call->pid, sync->addr, sizeof(sync->timeline_value));

	if (place)
		sim_push(&call->device->user_fences,
			 (struct sim_user_fence){ sim_get(fence), place, sync->timeline_value });
	sim_device_write_user_fences(call->device);
}

void
sim_xe_syncs_finish(const struct sim_call *call, struct sim_xe_syncs *syncs,
		    struct sim_fence *fence)
{
	for (uint32_t i = 0; fence && i < syncs->count; i++) {
		const struct sim_xe_sync *sync = &syncs->items[i];

		if (sync->flags && sync->type != SIM_XE_SYNC_TYPE_USER_FENCE)
			sim_syncobj_set(
				sim_handles_find(&sim_client_of(call)->syncobjs, sync->handle),
				fence,
				sync->type == SIM_XE_SYNC_TYPE_SYNCOBJ ? 0 : sync->timeline_value);
	}
	if (fence && syncs->user_fence)
		write_after(call, syncs->user_fence, fence);
	sim_fence_put(syncs->awaited);
	free(syncs->items);
}

/* There is one engine of each class, so a queue has one place and no width. */
static int64_t
create_queue(struct sim_call *call, struct sim_xe_exec_queue_create *request)
{
	const struct sim_model *model = call->device->gpu.model;
	const struct sim_xe_vm *vm = sim_handles_find(&sim_xe_client_of(call)->vms, request->vm_id);
	struct sim_xe_engine_class_instance engine;

	if (request->flags || sim_xe_is_set(request->reserved) || request->width != 1 ||
	    request->num_placements != 1)
		return -EINVAL;
	if (sim_copy_in(call, &engine, request->instances, sizeof(engine)))
		return -EFAULT;

	bool binds = engine.engine_class == SIM_XE_ENGINE_CLASS_VM_BIND;
	if (engine.engine_instance || engine.gt_id > sim_xe_gt_of(model, SIM_VIDEO))
		return -EINVAL;
	if (!binds && (!sim_model_has_engine(model, engine.engine_class) || engine.pad ||
		       engine.gt_id != sim_xe_gt_of(model, engine.engine_class)))
		return -EINVAL;
	if (!vm)
		return -ENOENT;

	struct sim_xe_queue *queue = sim_alloc(sizeof(*queue));
	queue->context = binds ? NULL : sim_drm_create_context(call, engine.engine_class);
	queue->space = sim_get(vm->space);
	queue->is_long_running = vm->is_long_running;
	request->exec_queue_id = sim_handles_add(&sim_xe_client_of(call)->queues, queue);
	return 0;
}

void
sim_xe_queue_destroy(struct sim_xe_queue *queue)
{
	if (!queue)
		return;
	sim_context_put(queue->context);
	sim_space_put(queue->space);
	sim_fence_put(queue->last_fence);
	sim_fence_put(queue->barrier);
	free(queue);
}

/* The queue's unfinished jobs are killed. */
static int64_t
destroy_queue(struct sim_call *call, const struct sim_xe_exec_queue_destroy *request)
{
	if (request->pad || sim_xe_is_set(request->reserved))
		return -EINVAL;

	struct sim_xe_queue *queue =
		sim_handles_take(&sim_xe_client_of(call)->queues, request->exec_queue_id);
	if (!queue)
		return -ENOENT;
	if (queue->context)
		queue->context->is_banned = true;
	sim_xe_queue_destroy(queue);
	return 0;
}

static int64_t
get_property(struct sim_call *call, struct sim_xe_exec_queue_get_property *request)
{
	const struct sim_xe_queue *queue =
		sim_handles_find(&sim_xe_client_of(call)->queues, request->exec_queue_id);

	if (!queue)
		return -ENOENT;
	request->value = queue->context && queue->context->is_banned;
	return request->property || sim_xe_is_set(request->reserved) ? -EINVAL : 0;
}

/* Returns a reference to the fence that the call signals. */
static struct sim_fence *
submit(struct sim_call *call, struct sim_xe_queue *queue, const struct sim_xe_exec *request,
       const struct sim_xe_syncs *syncs)
{
	struct sim_fence *awaited = syncs->awaited;

	if (!request->num_batch_buffer) {
		sim_fence_put(queue->barrier);
		queue->barrier = sim_fence_join(queue->last_fence, awaited);
		sim_fence_assign(&queue->last_fence, queue->barrier);
		return sim_get(queue->last_fence);
	}

	struct sim_job *job =
		sim_job_create(queue->context, queue->space, request->address, call->pid);
	if (syncs->user_fence) {
		struct sim_late_write write = { syncs->user_fence->addr, sizeof(uint64_t) };

		memcpy(write.bytes, &syncs->user_fence->timeline_value, write.size_bytes);
		sim_push(&job->late_writes, write);
	}
	sim_job_depend(job, awaited);
	sim_job_depend(job, queue->barrier);
	sim_fence_assign(&queue->last_fence, job->fence);
	sim_gpu_submit(&call->device->gpu, job);
	return sim_get(queue->last_fence);
}

static int64_t
execute(struct sim_call *call, const struct sim_xe_exec *request)
{
	struct sim_xe_queue *queue =
		sim_handles_find(&sim_xe_client_of(call)->queues, request->exec_queue_id);
	struct sim_xe_syncs syncs;

	if (request->extensions || sim_xe_is_set(request->pad) || sim_xe_is_set(request->reserved))
		return -EINVAL;
	if (!queue)
		return -ENOENT;
	if (!queue->context || request->num_batch_buffer > 1)
		return -EINVAL;
	if (queue->context->is_banned)
		return -ECANCELED;

	int ret = sim_xe_syncs_parse(call, request->syncs, request->num_syncs,
				     queue->is_long_running, &syncs);
	struct sim_fence *done = ret ? NULL : submit(call, queue, request, &syncs);

	syncs.user_fence = NULL; /* its address is the GPU's, and the job writes it */
	sim_xe_syncs_finish(call, &syncs, done);
	sim_fence_put(done);
	return ret;
}

static int64_t
wait_user_fence(struct sim_call *call, struct sim_xe_wait_user_fence *request)
{
	bool is_absolute = request->flags & SIM_XE_UFENCE_WAIT_FLAG_ABSTIME;
	uint64_t found;

	if (request->extensions || request->pad || request->pad2 ||
	    sim_xe_is_set(request->reserved) ||
	    (request->flags & ~SIM_XE_UFENCE_WAIT_FLAG_ABSTIME) ||
	    request->op > SIM_XE_UFENCE_WAIT_OP_LTE || request->addr % 8)
		return -EINVAL;
	if (request->exec_queue_id &&
	    !sim_handles_find(&sim_xe_client_of(call)->queues, request->exec_queue_id))
		return -ENOENT;
	if (sim_copy_in(call, &found, request->addr, sizeof(found)))
		return -EFAULT;

	int order = ORDER(found & request->mask, request->value & request->mask);
	/* In the order of the operations' numbers. */
	const bool holds[] = {
		order == 0, order != 0, order > 0, order >= 0, order < 0, order <= 0
	};
	uint64_t deadline_ns = request->timeout < 0
				       ? SIM_NEVER
				       : request->timeout + (is_absolute ? 0 : call->started_ns);
	int64_t ret = holds[request->op] ? 0 : sim_block_until(call, deadline_ns);
	if (ret != SIM_BLOCK && !is_absolute && request->timeout > 0)
		request->timeout = deadline_ns - MIN(deadline_ns, call->device->gpu.now_ns);
	return ret;
}

int64_t
sim_xe_queue_ioctl(struct sim_call *call, unsigned int number)
{
	switch (number) {
	case SIM_XE_EXEC_QUEUE_CREATE:
		return create_queue(call, sim_argument(call));
	case SIM_XE_EXEC_QUEUE_DESTROY:
		return destroy_queue(call, sim_argument(call));
	case SIM_XE_EXEC_QUEUE_GET_PROPERTY:
		return get_property(call, sim_argument(call));
	case SIM_XE_WAIT_USER_FENCE:
		return wait_user_fence(call, sim_argument(call));
	case SIM_XE_EXEC:
		return execute(call, sim_argument(call));
	default:
		return -ENOTTY;
	}
}
