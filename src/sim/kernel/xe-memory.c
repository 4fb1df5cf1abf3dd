/* Buffers, address spaces and bindings (xe_bo.c, xe_vm.c, xe_pat.c). */
#include "sim/kernel/xe.h"

#define VRAM (1u << 1)

static int64_t
create_buffer(struct sim_call *call, struct sim_xe_gem_create *request)
{
	const struct sim_model *model = call->device->gpu.model;
	uint32_t regions = model->memory == SIM_DISCRETE ? 1 | VRAM : 1;
	bool is_in_vram = request->placement & VRAM;
	bool is_cached = request->cpu_caching == SIM_XE_GEM_CPU_CACHING_WB;

	if (request->extensions || sim_xe_is_set(request->pad) ||
	    sim_xe_is_set(request->reserved) || !request->placement ||
	    (request->placement & ~regions) || request->flags > 7 || request->handle ||
	    request->size % (is_in_vram ? sim_xe_vram_alignment(model) : SIM_PAGE_BYTES))
		return -EINVAL;
	if ((!is_cached && request->cpu_caching != SIM_XE_GEM_CPU_CACHING_WC) ||
	    (is_cached && (is_in_vram || (request->flags & SIM_XE_GEM_CREATE_FLAG_SCANOUT))) ||
	    (!is_in_vram && (request->flags & SIM_XE_GEM_CREATE_FLAG_NEEDS_VISIBLE_VRAM)))
		return -EINVAL;
	if (request->vm_id && !sim_handles_find(&sim_xe_client_of(call)->vms, request->vm_id))
		return -ENOENT;

	int64_t handle = sim_drm_create_buffer(call, request->size);
	if (handle < 0)
		return handle;

	struct sim_buffer *buffer = sim_handles_find(&sim_client_of(call)->buffers, handle);
	buffer->is_cpu_cached = is_cached;
	buffer->is_in_vram = is_in_vram;
	buffer->only_vm = request->vm_id;
	request->handle = handle;
	return 0;
}

static int64_t
get_mmap_offset(struct sim_call *call, struct sim_xe_gem_mmap_offset *request)
{
	struct sim_buffer *buffer =
		sim_handles_find(&sim_client_of(call)->buffers, request->handle);

	if (request->extensions || request->flags || sim_xe_is_set(request->reserved))
		return -EINVAL;
	if (!buffer)
		return -ENOENT;
	request->offset = sim_drm_get_mmap_offset(call->device, buffer);
	return 0;
}

static int64_t
create_vm(struct sim_call *call, struct sim_xe_vm_create *request)
{
	if (request->extensions || sim_xe_is_set(request->reserved) ||
	    (request->flags &
	     ~(SIM_XE_VM_CREATE_FLAG_SCRATCH_PAGE | SIM_XE_VM_CREATE_FLAG_LR_MODE)))
		return -EINVAL;

	struct sim_xe_vm *vm = sim_alloc(sizeof(*vm));
	*vm = (struct sim_xe_vm){ sim_space_create(),
				  request->flags & SIM_XE_VM_CREATE_FLAG_LR_MODE };
	vm->space->lacks_scratch_page = !(request->flags & SIM_XE_VM_CREATE_FLAG_SCRATCH_PAGE);
	request->vm_id = sim_handles_add(&sim_xe_client_of(call)->vms, vm);
	return 0;
}

void
sim_xe_vm_destroy(struct sim_xe_vm *vm)
{
	if (!vm)
		return;
	sim_space_put(vm->space);
	sim_fence_put(vm->last_fence);
	free(vm);
}

static int64_t
destroy_vm(struct sim_call *call, const struct sim_xe_vm_destroy *request)
{
	if (request->pad || sim_xe_is_set(request->reserved))
		return -EINVAL;

	struct sim_xe_vm *vm = sim_handles_take(&sim_xe_client_of(call)->vms, request->vm_id);
	int ret = vm ? 0 : -ENOENT;
	sim_xe_vm_destroy(vm);
	return ret;
}

/* A bit for each index of the page attribute table. */
struct attributes {
	uint32_t valid, coherent;
};

static struct attributes
attributes_of(const struct sim_model *model)
{
	if (model->version >= 200)
		return (struct attributes){ model->memory == SIM_DISCRETE ? 0x0ff0ffff : 0xfff0ffff,
					    0xccc000b6 };
	return model->version >= 127 ? (struct attributes){ 0x1f, 0x18 }
				     : (struct attributes){ 0xf, 0x1 };
}

static int
check_buffer(const struct sim_call *call, uint32_t vm_id, const struct sim_xe_vm_bind_op *op)
{
	const struct sim_model *model = call->device->gpu.model;
	const struct sim_buffer *buffer = sim_handles_find(&sim_client_of(call)->buffers, op->obj);

	if (!buffer)
		return -ENOENT;
	if (op->range > buffer->size_bytes || op->obj_offset > buffer->size_bytes - op->range ||
	    (buffer->only_vm && buffer->only_vm != vm_id) ||
	    (buffer->is_in_vram &&
	     (op->obj_offset | op->addr | op->range) % sim_xe_vram_alignment(model)))
		return -EINVAL;
	return buffer->is_cpu_cached && !(attributes_of(model).coherent >> op->pat_index & 1)
		       ? -EINVAL
		       : 0;
}

static int
check_user_memory(const struct sim_call *call, const struct sim_xe_vm_bind_op *op)
{
	uint8_t byte;

	if (!(attributes_of(call->device->gpu.model).coherent >> op->pat_index & 1))
		return -EINVAL;
	return sim_copy_in(call, &byte, op->obj_offset, 1) ||
			       sim_copy_in(call, &byte, op->obj_offset + op->range - 1, 1)
		       ? -EFAULT
		       : 0;
}

static int
check_op(const struct sim_call *call, uint32_t vm_id, const struct sim_xe_vm_bind_op *op)
{
	const uint64_t limit = UINT64_C(1) << SIM_XE_ADDRESS_BITS;
	bool is_null = op->flags & SIM_XE_VM_BIND_FLAG_NULL;
	bool is_all = op->op == SIM_XE_VM_BIND_OP_UNMAP_ALL;
	bool needs_buffer = is_all || (op->op == SIM_XE_VM_BIND_OP_MAP && !is_null);

	if (op->pat_index >= 32 ||
	    !(attributes_of(call->device->gpu.model).valid >> op->pat_index & 1) ||
	    op->op > SIM_XE_VM_BIND_OP_PREFETCH || op->flags > 15 ||
	    needs_buffer != (op->obj != 0) ||
	    (op->prefetch_mem_region_instance && op->op != SIM_XE_VM_BIND_OP_PREFETCH) ||
	    (is_null && (op->obj_offset || op->op != SIM_XE_VM_BIND_OP_MAP)))
		return -EINVAL;
	if ((op->obj_offset | op->addr | op->range) % SIM_PAGE_BYTES ||
	    (is_all ? op->addr || op->range : !op->range) || op->range > limit ||
	    op->addr > limit - op->range)
		return -EINVAL;
	if (op->op == SIM_XE_VM_BIND_OP_MAP_USERPTR)
		return check_user_memory(call, op);
	return needs_buffer ? check_buffer(call, vm_id, op) : 0;
}

/* A new mapping replaces whatever was there. */
static void
apply_op(const struct sim_call *call, struct sim_space *space, const struct sim_xe_vm_bind_op *op,
	 struct sim_fence *after)
{
	struct sim_buffer *buffer = sim_handles_find(&sim_client_of(call)->buffers, op->obj);

	if (op->op <= SIM_XE_VM_BIND_OP_MAP_USERPTR)
		sim_space_unmap(space, op->addr, op->range,
				op->op == SIM_XE_VM_BIND_OP_UNMAP ? after : NULL);
	if (op->op == SIM_XE_VM_BIND_OP_MAP)
		sim_space_map(space,
			      (struct sim_mapping){ op->addr, op->range, buffer, op->obj_offset });
	if (op->op == SIM_XE_VM_BIND_OP_MAP_USERPTR) {
		struct sim_buffer *own = sim_buffer_borrow(call->pid, op->obj_offset, op->range);

		sim_space_map(space, (struct sim_mapping){ op->addr, op->range, own });
		sim_buffer_put(own);
	}
	for (size_t i = space->mappings.count; op->op == SIM_XE_VM_BIND_OP_UNMAP_ALL && i--;) {
		const struct sim_mapping *mapping = &space->mappings.items[i];

		if (mapping->buffer == buffer)
			sim_space_unmap(space, mapping->address, mapping->size_bytes, after);
	}
}

static int
bind_ops(struct sim_call *call, const struct sim_xe_vm_bind *request,
	 const struct sim_xe_vm_bind_op *ops)
{
	struct sim_xe_vm *vm = sim_handles_find(&sim_xe_client_of(call)->vms, request->vm_id);
	struct sim_xe_queue *queue =
		sim_handles_find(&sim_xe_client_of(call)->queues, request->exec_queue_id);
	struct sim_xe_syncs syncs;
	int ret = vm ? 0 : -EINVAL;

	if (!ret && request->exec_queue_id)
		ret = !queue ? -ENOENT : queue->context || queue->space != vm->space ? -EINVAL : 0;
	for (uint32_t i = 0; !ret && i < request->num_binds; i++)
		ret = check_op(call, request->vm_id, &ops[i]);
	if (ret)
		return ret;
	ret = sim_xe_syncs_parse(call, request->syncs, request->num_syncs, vm->is_long_running,
				 &syncs);

	/* The bindings of one queue take effect in order. The address space has one of its own. */
	struct sim_fence **last = queue ? &queue->last_fence : &vm->last_fence;
	struct sim_fence *done = sim_fence_join(syncs.awaited, *last);
	for (uint32_t i = 0; !ret && i < request->num_binds; i++)
		apply_op(call, vm->space, &ops[i], done);
	if (!ret)
		sim_fence_assign(last, done);
	sim_xe_syncs_finish(call, &syncs, ret ? NULL : done);
	sim_fence_put(done);
	return ret;
}

static int64_t
change_bindings(struct sim_call *call, const struct sim_xe_vm_bind *request)
{
	if (request->extensions || request->pad || request->pad2 ||
	    sim_xe_is_set(request->reserved))
		return -EINVAL;
	if (request->num_binds <= 1)
		return bind_ops(call, request, &request->bind);

	struct sim_xe_vm_bind_op *ops =
		sim_copy_array(call, request->vector_of_binds, request->num_binds, sizeof(*ops));
	int ret = ops ? bind_ops(call, request, ops) : -EFAULT;
	free(ops);
	return ret;
}

int64_t
sim_xe_memory_ioctl(struct sim_call *call, unsigned int number)
{
	switch (number) {
	case SIM_XE_GEM_CREATE:
		return create_buffer(call, sim_argument(call));
	case SIM_XE_GEM_MMAP_OFFSET:
		return get_mmap_offset(call, sim_argument(call));
	case SIM_XE_VM_CREATE:
		return create_vm(call, sim_argument(call));
	case SIM_XE_VM_DESTROY:
		return destroy_vm(call, sim_argument(call));
	case SIM_XE_VM_BIND:
		return change_bindings(call, sim_argument(call));
	default:
		return -ENOTTY;
	}
}
