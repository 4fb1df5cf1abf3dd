/* Reads xe's address spaces, queues and submissions. */
#include "layer/drm/contexts.h"
#include "perfquery/kernel/xe-uapi.h"

/* Every GPU that we know has this much. */
#define SPACE_BYTES (UINT64_C(1) << 48)

/* Of a queue, since Linux 6.15. */
#define PROPERTY_PXP_TYPE 2

static void
observe_space(int fd, const struct pq_xe_vm_create *create)
{
	const struct layer_object space = {
		.fd = fd,
		.kind = LAYER_XE_SPACE,
		.id = create->vm_id,
		.address_base = layer_choose_address_base(SPACE_BYTES),
		.obstacle =
			create->flags & PQ_XE_VM_CREATE_FLAG_LR_MODE ? PQ_BATCH_LONG_RUNNING : 0,
	};

	if (layer_is_driven_by(fd, "xe"))
		layer_object_store(&space);
}

static void
observe_queue(int fd, const struct pq_xe_exec_queue_create *create)
{
	if (!layer_is_driven_by(fd, "xe"))
		return;

	const struct pq_xe_engine_class_instance *engine = PQ_POINTER(create->instances);
	struct layer_object queue = {
		.fd = fd,
		.kind = LAYER_XE_QUEUE,
		.id = create->exec_queue_id,
		.space = create->vm_id,
		.engines = { { MIN(engine->engine_class, PQ_ENGINE_UNKNOWN),
			       engine->engine_instance,
			       create->width > 1 ? PQ_BATCH_PARALLEL : 0 } },
	};

	for (const struct pq_xe_ext_set_property *set = PQ_POINTER(create->extensions); set;
	     set = PQ_POINTER(set->base.next_extension)) {
		if (set->property == PROPERTY_PXP_TYPE && set->value)
			queue.engines[0].obstacle = PQ_BATCH_PROTECTED;
	}
	layer_object_store(&queue);
}

static void
observe_query(int fd, const struct pq_xe_device_query *query)
{
	const struct pq_xe_query_engine_cycles *cycles = PQ_POINTER(query->data);

	if (query->query == PQ_XE_DEVICE_QUERY_ENGINE_CYCLES && cycles &&
	    query->size == sizeof(*cycles) && layer_is_driven_by(fd, "xe"))
		layer_ticks_read = cycles->engine_cycles;
}

static void
observe(int fd, unsigned long request, const void *argument)
{
	if (request == PQ_IOCTL_XE_VM_CREATE)
		observe_space(fd, argument);
	else if (request == PQ_IOCTL_XE_EXEC_QUEUE_CREATE)
		observe_queue(fd, argument);
	else if (request == PQ_IOCTL_XE_DEVICE_QUERY)
		observe_query(fd, argument);
}

static void
forget(int fd, unsigned long request, const void *argument)
{
	if (request == PQ_IOCTL_XE_VM_DESTROY)
		layer_object_remove(fd, LAYER_XE_SPACE,
				    ((const struct pq_xe_vm_destroy *)argument)->vm_id);
	else if (request == PQ_IOCTL_XE_EXEC_QUEUE_DESTROY)
		layer_object_remove(
			fd, LAYER_XE_QUEUE,
			((const struct pq_xe_exec_queue_destroy *)argument)->exec_queue_id);
}

static bool
get_submission(int fd, unsigned long request, const void *argument,
	       struct layer_submission *submission)
{
	const struct pq_xe_exec *execute = argument;

	/* With no batch, the call only asks to be told when the queue is idle. */
	if (request != PQ_IOCTL_XE_EXEC || !execute->num_batch_buffer)
		return false;

	struct layer_object queue = { fd, LAYER_XE_QUEUE, execute->exec_queue_id,
				      .engines = { { PQ_ENGINE_UNKNOWN } } };
	if (!layer_object_load(&queue) && !layer_is_driven_by(fd, "xe"))
		return false;

	struct layer_object space = { fd, LAYER_XE_SPACE, queue.space,
				      .obstacle = PQ_BATCH_UNKNOWN_ADDRESSES };
	layer_object_load(&space);
	*submission = (struct layer_submission){
		.target = { .context = queue.id,
			    .vm = queue.space,
			    .address_base = space.address_base },
		.engine = queue.engines[0],
		.waits = PQ_POINTER(execute->syncs),
		.wait_count = execute->syncs ? execute->num_syncs : 0,
	};
	if (space.obstacle)
		submission->engine.obstacle = space.obstacle;
	return true;
}

static bool
get_destroyed(unsigned long request, const void *argument, uint32_t *context)
{
	if (request != PQ_IOCTL_XE_EXEC_QUEUE_DESTROY)
		return false;
	*context = ((const struct pq_xe_exec_queue_destroy *)argument)->exec_queue_id;
	return true;
}

/* A binding, or an unbinding, replaces whatever was at its addresses. */
static bool
takes_addresses(int fd, unsigned long request, const void *argument, uint32_t *id)
{
	const struct pq_xe_vm_bind *bind = argument;

	if (request != PQ_IOCTL_XE_VM_BIND)
		return false;

	const struct pq_xe_vm_bind_op *operations =
		bind->num_binds > 1 ? PQ_POINTER(bind->vector_of_binds) : &bind->bind;
	struct layer_object space = { fd, LAYER_XE_SPACE, bind->vm_id };
	if (!operations || !layer_object_load(&space) || space.obstacle)
		return false;
	for (uint32_t i = 0; i < bind->num_binds; i++) {
		if (layer_range_overlaps(space.address_base, operations[i].addr,
					 operations[i].range)) {
			space.obstacle = PQ_BATCH_UNKNOWN_ADDRESSES;
			layer_object_store(&space);
			*id = space.id;
			return true;
		}
	}
	return false;
}

const struct layer_kernel layer_xe = { get_submission, get_destroyed, forget, observe,
				       takes_addresses };
